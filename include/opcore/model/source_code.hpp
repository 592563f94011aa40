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

/// FNV-1a, which recordings depend on.
inline file_offset block_for(std::string_view name, std::uint32_t first_line) {
  std::uint64_t hash = 0xcbf29ce484222325U ^ first_line;
  for (const char each : name) hash = (hash ^ static_cast<unsigned char>(each)) * 0x100000001b3U;
  return block_of({(hash ^ hash << 26U) >> 2U});
}

}  // namespace opcore::detail::source_code
