#pragma once

#include <cstdint>
#include <opcore/base/address.hpp>
#include <string_view>

// Offsets in an image of the kind `source`. Each function has a block of them, chosen by its name
// and first line, so that recordings merge. A block starts with one offset for each line. The
// function's compiled versions follow, each a symbol with its run-time address.
namespace opcore::detail::source_code {

inline constexpr std::uint64_t block_size = std::uint64_t{1} << 26U;
inline constexpr std::uint64_t most_lines = std::uint64_t{1} << 20U;

inline file_offset block_of(file_offset at) { return {at.value - at.value % block_size}; }

/// Recordings depend on it. It is FNV-1a over the line's bytes and then the name's.
inline file_offset block_for(std::string_view name, std::uint32_t first_line) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  const auto add = [&](unsigned char byte) { hash = (hash ^ byte) * 0x100000001b3U; };
  for (const unsigned shift : {0U, 8U, 16U, 24U})
    add(static_cast<unsigned char>(first_line >> shift));
  for (const char each : name) add(static_cast<unsigned char>(each));
  // The last bytes have reached only the lowest bits, and a block's number is in the highest.
  return block_of({(hash ^ hash >> 32U) * 0x9e3779b97f4a7c15U >> 2U});
}

}  // namespace opcore::detail::source_code
