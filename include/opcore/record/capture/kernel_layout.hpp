#pragma once

#include <opcore/base/io/file.hpp>
#include <opcore/object/elf/build_id.hpp>
#include <opcore/object/elf/elf_file.hpp>
#include <opcore/perf/interrupt_code.hpp>
#include <opcore/perf/record.hpp>
#include <opcore/symbols/kallsyms.hpp>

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

/// The running kernel, as perf's mapping record would describe it.
inline mapping_record kernel_mapping() {
  return {.offset = {kernel_text_address()},
          .build_id = running_kernel_build_id(),
          .path = "[kernel.kallsyms]_stext"};
}

inline interrupt_code find_interrupt_code() {
  interrupt_code found;
  kallsyms::of_running_kernel()->for_each(
      [&](std::string_view name, std::uint64_t address, std::uint64_t size) {
        found.consider(name, runtime_address{address}, size);
      });
  return found;
}

/// The absolute path of the file that `--vmlinux` names, if it is the running kernel's.
inline std::string checked_vmlinux(const std::string& path) {
  const char* remedy = "Give the running kernel's uncompressed vmlinux, or leave the flag out.";
  file source = file::open_regular(path);
  if (!source) throw error{errno_text(errno), path, remedy};
  const auto elf = elf_file::open(std::move(source), path);
  if (!elf) throw error{"is not an ELF file", path, remedy};
  const std::string running = running_kernel_build_id();
  if (!running.empty() && elf->build_id() != running)
    throw error{"is not the running kernel, whose build id is " + running, path, remedy};
  return absolute_path(path);
}

}  // namespace opcore::detail
