#pragma once

#include <fmt/format.h>

#include <opcore/formats/detail/printable.hpp>
#include <opcore/reports/annotation.hpp>

namespace opcore::detail {

/// A line of source that is safe to show. A byte that is not UTF-8 is read as Latin-1.
inline std::string printable_source(std::string_view line) {
  std::string text;
  while (!line.empty()) {
    const std::size_t length = utf8_length(line);
    const auto first = static_cast<unsigned char>(line[0]);
    if (length == 0 && first >= 0xa0) {
      text += {static_cast<char>(0xc0U | first >> 6U), static_cast<char>(0x80U | (first & 0x3fU))};
    } else {
      text += line.substr(0, std::max<std::size_t>(length, 1));
    }
    line.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return printable(text, "\t");
}

/// An instruction with its target by name, as objdump writes it.
inline std::string instruction_text(const listed_instruction& listed) {
  const instruction& decoded = listed.decoded;
  std::string text = decoded.text;
  if (decoded.target) {
    text += fmt::format("{:x}", decoded.target->value);
  } else if (decoded.reference) {
    text += fmt::format("        # {:x}", decoded.reference->value);
  }
  if (!listed.symbol.empty())
    text +=
        fmt::format(" <{}{}>", listed.symbol,
                    listed.symbol_offset != 0 ? fmt::format("+{:#x}", listed.symbol_offset) : "");
  return printable(text, "\t");
}

}  // namespace opcore::detail
