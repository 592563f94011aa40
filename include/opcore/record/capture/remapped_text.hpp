#pragma once

#include <opcore/object/elf/elf_file.hpp>
#include <opcore/perf/mapped_image.hpp>
#include <opcore/record/capture/mapped_file.hpp>

// To get huge pages, some programs copy their code to anonymous memory and move that over the
// original. It is still the file's code, with the file's names and unwind rules.
namespace opcore::detail {

/// The anonymous mapping as one of the file, if it lies where that has code and holds the same
/// bytes. `known` is any mapping of the file in that process.
inline std::optional<mapping_record> as_copy_of(const elf_file& source, const mapping_record& known,
                                                const mapping_record& anonymous) {
  constexpr std::uint64_t probes = 8;
  constexpr std::uint64_t probe_size = 256;
  const auto& segments = source.segments();
  const auto holder = std::ranges::find_if(segments, [&](const GElf_Phdr& each) {
    return each.p_type == PT_LOAD && (each.p_flags & PF_X) == (known.executable ? PF_X : 0U) &&
           known.offset.value < each.p_offset + each.p_filesz;
  });
  if (holder == segments.end()) return std::nullopt;
  const std::uint64_t bias =
      known.start.value - known.offset.value - (holder->p_vaddr - holder->p_offset);
  for (const GElf_Phdr& code : segments) {
    const std::uint64_t start = std::max(anonymous.start.value, bias + code.p_vaddr);
    const std::uint64_t end =
        std::min(anonymous.start.value + anonymous.length, bias + code.p_vaddr + code.p_filesz);
    if (code.p_type != PT_LOAD || (code.p_flags & PF_X) == 0 || start >= end) continue;
    const std::uint64_t to_offset = code.p_offset - code.p_vaddr - bias;
    std::uint64_t equal = 0;
    for (std::uint64_t i = 0; i < probes; ++i) {
      const std::uint64_t at = start + (end - start) / probes * i;
      const std::string stored =
          source.read(file_offset{at + to_offset}, std::min(probe_size, end - at));
      equal += !stored.empty() && read_memory(anonymous.tid, at, stored.size()) == stored ? 1 : 0;
    }
    // A breakpoint or a patch may have changed a little.
    if (equal + 2 < probes) continue;
    mapping_record copy = known;
    copy.pid = anonymous.pid;
    copy.tid = anonymous.tid;
    copy.start = anonymous.start;
    copy.length = anonymous.length;
    copy.offset = {anonymous.start.value + to_offset};
    copy.executable = true;
    return copy;
  }
  return std::nullopt;
}

/// Gives such mappings of a running process back to their files. The file's other segments are
/// still mapped beside them.
inline void restore_remapped_text(std::vector<mapping_record>& all) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].executable || !is_anonymous(all[i])) continue;
    for (const std::size_t beside : {i - 1, i + 1}) {
      if (beside >= all.size() || is_anonymous(all[beside]) || all[beside].inode == 0) continue;
      const auto source = elf_file::open(open_mapped_file(all[beside]), all[beside].path);
      if (const auto copy = source ? as_copy_of(*source, all[beside], all[i]) : std::nullopt) {
        all[i] = *copy;
        break;
      }
    }
  }
}

}  // namespace opcore::detail
