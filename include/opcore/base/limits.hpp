#pragma once

#include <cstdint>

// How much a profile may hold. All are far above real use; docs/guarantees.md lists them.
namespace opcore::detail::limit {

inline constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;

inline constexpr std::uint32_t chunk_size = 16 * mebibyte;
inline constexpr std::uint32_t stack_depth = 65536;
inline constexpr std::uint64_t line_length = 64 * mebibyte;
inline constexpr std::uint64_t tidied_name_length = 65536;
/// Of all the other names of one function.
inline constexpr std::uint64_t aliases_length = 4 * mebibyte;
inline constexpr std::uint64_t events = 4096;
inline constexpr std::uint64_t warnings = 1000;
/// Into which slices of time may cut the waits of `operf --wall`.
inline constexpr std::uint64_t parts_of_waits = 10'000'000;
/// Of samples, and of their weights. Exports hold them as signed numbers.
inline constexpr std::uint64_t total = INT64_MAX;

/// Whether data has grown by more than `ratio` in being decompressed, after a free start.
constexpr bool expands_too_far(std::uint64_t packed, std::uint64_t plain,
                               std::uint64_t ratio = 500) {
  constexpr std::uint64_t free_start = 32 * mebibyte;
  return plain > free_start && (plain - free_start) / ratio > packed;
}

}  // namespace opcore::detail::limit
