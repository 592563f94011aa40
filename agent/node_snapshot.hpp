#pragma once

#include <link.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>

/// `v8::V8::GetVersion`.
[[gnu::weak]] const char* v8_version() asm("_ZN2v82V810GetVersionEv");

// A node may start from a snapshot of its heap that the user has built.
namespace opcore::node {

/// Whether it refuses a snapshot that was built under other V8 flags. Node 24 has V8 13.
inline bool checks_flags_of_snapshots() {
  return v8_version != nullptr && std::strtol(v8_version(), nullptr, 10) < 13;
}

/// A single executable application is in a note, which starts with a magic number and flags.
inline bool is_snapshot_note(const ElfW(Nhdr) & note, const char* name, const char* content) {
  constexpr std::uint32_t uses_snapshot = 2;
  constexpr auto wanted = std::to_array("NODE_SEA_BLOB");
  std::array<std::uint32_t, 2> start{};
  if (note.n_namesz != wanted.size() || note.n_descsz < sizeof start ||
      std::memcmp(name, wanted.data(), wanted.size()) != 0)
    return false;
  std::memcpy(start.data(), content, sizeof start);
  return (start[1] & uses_snapshot) != 0;
}

inline bool lists_snapshot(const char* notes, std::size_t size) {
  const auto padded = [](std::size_t length) { return (length + 3) / 4 * 4; };
  ElfW(Nhdr) note{};
  for (std::size_t at = 0; at + sizeof note <= size;) {
    std::memcpy(&note, notes + at, sizeof note);
    const std::size_t name = at + sizeof note;
    const std::size_t content = name + padded(note.n_namesz);
    if (content + note.n_descsz > size) break;
    if (is_snapshot_note(note, notes + name, notes + content)) return true;
    at = content + padded(note.n_descsz);
  }
  return false;
}

inline bool has_embedded_snapshot() {
  const auto in_file = [](dl_phdr_info* file, std::size_t /*size*/, void* /*context*/) {
    for (const auto* each = file->dlpi_phdr; each != file->dlpi_phdr + file->dlpi_phnum; ++each) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      const auto* content = reinterpret_cast<const char*>(file->dlpi_addr + each->p_vaddr);
      if (each->p_type == PT_NOTE && lists_snapshot(content, each->p_memsz)) return 1;
    }
    return 0;
  };
  return ::dl_iterate_phdr(in_file, nullptr) != 0;
}

}  // namespace opcore::node
