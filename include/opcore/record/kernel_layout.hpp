#pragma once

#include <opcore/base/file.hpp>
#include <opcore/object/build_id.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// The address of `_stext`; 0 if it is hidden. It is near the top of a list that is slow to read.
inline std::uint64_t kernel_text_address() {
  const file list = file::open_regular("/proc/kallsyms");
  std::string text;
  std::array<char, 4096> block;
  while (const std::size_t got = list.read_some(block.data(), block.size())) {
    const std::size_t found = text.append(block.data(), got)
                                  .find(" _stext\n", text.size() - std::min(text.size(), got + 8));
    if (found == std::string::npos) continue;
    std::string_view line = std::string_view{text}.substr(text.rfind('\n', found) + 1);
    return parse_number(take_word(line), 16).value_or(0);
  }
  return 0;
}

/// The running kernel and its modules, as perf's mapping records would describe them.
inline std::vector<mapping_record> kernel_mappings() {
  std::vector<mapping_record> found{{.offset = {kernel_text_address()},
                                     .build_id = running_kernel_build_id(),
                                     .path = "[kernel.kallsyms]_stext"}};
  for_each_line(read_file("/proc/modules").value_or(""), [&](std::string_view line) {
    const auto fields = split(line, ' ');
    const auto address = fields.size() > 5 ? parse_number(fields[5]).value_or(0) : 0;
    if (address == 0) return;
    const std::string name{fields[0]};
    found.push_back(
        {.start = {address},
         .length = parse_number(fields[1]).value_or(0),
         .build_id = build_id_in(
             read_file("/sys/module/" + name + "/notes/.note.gnu.build-id").value_or("")),
         .path = "[" + name + "]"});
  });
  // A module's size counts its data too, so it may reach over the next module, which then wins.
  std::ranges::sort(found, {}, &mapping_record::start);
  return found;
}

}  // namespace opcore::detail
