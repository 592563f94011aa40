#pragma once

#include <elf.h>
#include <xxhash.h>

#include <memory>
#include <opcore/base/byte_cursor.hpp>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// The build id among ELF notes, in hexadecimal; empty if there is none.
inline std::string build_id_in(bytes notes, std::uint64_t alignment = 4) {
  byte_cursor in{notes};
  const auto pad = [&] { in.skip(std::min(-in.position() % alignment, in.remaining())); };
  try {
    while (!in.at_end()) {
      const auto header = in.read<Elf64_Nhdr>();
      const bytes owner = in.take(header.n_namesz);
      pad();
      const bytes content = in.take(header.n_descsz);
      pad();
      if (header.n_type == NT_GNU_BUILD_ID && byte_cursor{owner}.c_string() == "GNU")
        return to_hex(content);
    }
  } catch (const malformed&) {
    return {};
  }
  return {};
}

/// perf.data cuts or pads every build id to 20 bytes.
inline bool same_build_id(const std::string& recorded, std::string actual) {
  constexpr std::size_t perf_digits = 40;
  if (recorded.empty() || actual.empty()) return false;
  if (recorded.size() == perf_digits) actual.resize(perf_digits, '0');
  return recorded == actual;
}

inline std::string running_kernel_build_id() {
  return build_id_in(read_file("/sys/kernel/notes").value_or(""));
}

/// Visits a file's whole content, a block at a time.
template <class Visit>
void for_each_block(const file& source, Visit visit) {
  std::string block(std::size_t{1} << 18U, '\0');
  for (std::uint64_t at = 0; const auto got = source.read_at(at, block.data(), block.size());
       at += got)
    visit(bytes{block.data(), got});
}

/// Identifies a file that has no build id: its 128-bit XXH3, in hexadecimal.
inline std::string content_hash(const file& source) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state{XXH3_createState(),
                                                                       XXH3_freeState};
  XXH3_128bits_reset(state.get());
  for_each_block(
      source, [&](bytes block) { XXH3_128bits_update(state.get(), block.data(), block.size()); });
  XXH128_canonical_t digest{};
  XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(state.get()));
  return to_hex({reinterpret_cast<const char*>(digest.digest), sizeof digest.digest});
}

}  // namespace opcore::detail
