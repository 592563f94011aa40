#pragma once

#include <opcore/base/byte_cursor.hpp>

// CPython's three formats for the lines of a code object: Objects/lnotab_notes.txt has those of 3.9
// and 3.10, and InternalDocs/code_objects.md the later one. `at` is in bytes.
namespace opcore::detail::python {

inline std::int64_t line_in_3_9(byte_cursor in, std::int64_t line, std::uint64_t at) {
  for (std::uint64_t start = 0; !in.at_end() && (start += in.u8()) <= at;)
    line += in.read<std::int8_t>();
  return line;
}

inline std::int64_t line_in_3_10(byte_cursor in, std::int64_t line, std::uint64_t at) {
  constexpr std::int8_t no_line = -128;
  for (std::uint64_t end = 0;;) {
    end += in.u8();
    const auto step = in.read<std::int8_t>();
    if (step != no_line) line += step;
    if (at < end) return line;
  }
}

inline std::int64_t line_in_3_11(byte_cursor in, std::int64_t line, std::uint64_t at) {
  const auto signed_number = [&] {
    std::uint64_t value = 0;
    std::uint8_t byte = 0x40;
    for (unsigned shift = 0; shift < 36 && (byte & 0x40U) != 0; shift += 6)
      value |= std::uint64_t{(byte = in.u8()) & 0x3fU} << shift;
    return static_cast<std::int64_t>(value >> 1U) * ((value & 1U) != 0 ? -1 : 1);
  };
  for (std::uint64_t end = 0;;) {
    const std::uint8_t first = in.u8();
    if ((first & 0x80U) == 0) continue;  // The columns of the entry before.
    const unsigned form = first >> 3U & 15U;
    if (form == 13 || form == 14) line += signed_number();
    if (form == 11 || form == 12) line += form - 10;
    end += 2 * std::uint64_t{(first & 7U) + 1};
    if (at < end) return line;
  }
}

/// An instruction that has no line of its own gets that of the one before. 0 if it is not known.
inline std::uint32_t line_at(int minor, bytes table, std::uint32_t first_line,
                             std::uint64_t at) try {
  const auto decode = minor == 9 ? line_in_3_9 : minor == 10 ? line_in_3_10 : line_in_3_11;
  const std::int64_t line = decode(byte_cursor{table}, first_line, at);
  return line > 0 && line <= INT32_MAX ? static_cast<std::uint32_t>(line) : first_line;
} catch (const malformed&) {
  return 0;
}

}  // namespace opcore::detail::python
