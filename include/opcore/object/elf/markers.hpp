#pragma once

#include <opcore/object/elf/elf_file.hpp>

namespace opcore::detail {

/// A USDT marker: a `nop` that <sys/sdt.h> has described in a note.
struct marker {
  std::string provider;
  std::string name;
  elf_address at{};
  std::optional<elf_address> semaphore{};  ///< The program passes the marker only if it is not 0.
};

inline std::vector<marker> markers_of(const elf_file& owner) {
  constexpr std::uint32_t marker_type = 3;
  const std::string notes = owner.read(owner.find_section(".note.stapsdt"));
  const elf_file::section* base = owner.find_section(".stapsdt.base");
  std::vector<marker> found;
  try {
    for (byte_cursor in{notes}; !in.at_end();) {
      const auto header = in.read<Elf64_Nhdr>();
      const auto padded = [&](std::uint64_t size) { return in.take((size + 3) / 4 * 4); };
      const bytes writer = padded(header.n_namesz);
      byte_cursor content{padded(header.n_descsz)};
      if (header.n_type != marker_type || !writer.starts_with("stapsdt")) continue;
      const auto [at, linked_base, semaphore] = content.read<std::array<std::uint64_t, 3>>();
      // Prelinking moves the sections and leaves the notes as they were.
      const std::uint64_t shift = base != nullptr ? base->start().value - linked_base : 0;
      marker next{std::string{content.c_string()}, std::string{content.c_string()}, {at + shift}};
      if (semaphore != 0) next.semaphore = elf_address{semaphore + shift};
      // The linker keeps the notes of functions that it has discarded.
      if (owner.code_section_at(next.at) != nullptr) found.push_back(std::move(next));
    }
  } catch (const malformed&) {
    // The notes before the damage are still right.
  }
  return found;
}

}  // namespace opcore::detail
