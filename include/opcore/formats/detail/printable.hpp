#pragma once

#include <utf8.h>

#include <algorithm>
#include <cctype>
#include <opcore/base/text.hpp>

namespace opcore::detail {

/// The length of the UTF-8 character that starts `text`; 0 if it is not a valid one.
inline std::size_t utf8_length(std::string_view text) {
  for (std::size_t length = 1; length <= std::min<std::size_t>(text.size(), 4); ++length)
    if (utf8::is_valid(text.begin(), text.begin() + length)) return length;
  return 0;
}

/// Writes as `\xNN` each byte that is not UTF-8, and each control character that is not `allowed`.
/// Names come from the profiled program, and must not steer a terminal or break a line.
inline std::string printable(std::string_view text, std::string_view allowed = {}) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string{text};
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const auto first = static_cast<unsigned char>(text[0]);
    const bool is_control =
        first < 0x20 || first == 0x7f ||
        (length == 2 && first == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0);
    const bool is_kept =
        length != 0 && (!is_control || allowed.find(text[0]) != std::string_view::npos);
    safe += is_kept ? std::string{text.substr(0, length)} : "\\x" + to_hex(text.substr(0, 1));
    text.remove_prefix(is_kept ? length : 1);
  }
  return safe;
}

/// `text` as the content of an XML element, or of an attribute in double quotes.
inline std::string xml_escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      default: safe += c;
    }
    // U+FFFE and U+FFFF are valid UTF-8, but not valid XML.
    if (safe.ends_with("\xef\xbf\xbe") || safe.ends_with("\xef\xbf\xbf")) safe.back() = '\xbd';
  }
  return safe;
}

/// `text` as one word of a shell command.
inline std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view{"_-./:=,+"}.find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string{text};
  return "'" + join(split(text, '\''), "'\\''") + "'";
}

}  // namespace opcore::detail
