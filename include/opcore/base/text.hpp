#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opcore::detail {

inline std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes and returns the text before the first `separator`, or all of it.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

/// Removes and returns the first blank-separated word.
inline std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* start = std::find_if_not(text.begin(), text.end(), is_blank);
  const auto* end = std::find_if(start, text.end(), is_blank);
  text = {end, text.end()};
  return {start, end};
}

inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  const bool ends_empty = text.ends_with(separator);
  while (!text.empty()) parts.push_back(take_until(text, separator));
  if (ends_empty) parts.emplace_back();
  return parts;
}

/// Splits one of OProfile's lists, in which `\,` is a comma that does not separate.
inline std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      items.emplace_back();
    } else {
      items.back() += text[text.substr(i, 2) == "\\," ? ++i : i];
    }
  }
  std::erase(items, "");
  return items;
}

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& part : parts) {
    joined.append(before).append(part);
    before = separator;
  }
  return joined;
}

/// "a, b, c and 4 more".
inline std::string list_some(std::vector<std::string> items) {
  constexpr std::size_t most = 3;
  if (items.size() <= most + 1) return join(items, ", ");
  const std::size_t more = items.size() - most;
  items.resize(most);
  return join(items, ", ") + " and " + std::to_string(more) + " more";
}

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

/// Visits each line that is not blank, trimmed, whatever editor saved it.
template <class Visit>
void for_each_line(std::string_view text, Visit visit) {
  text = without_byte_order_mark(text);
  while (!text.empty())
    for (std::string_view lines = take_until(text, '\n'); !lines.empty();)
      if (const auto line = trim(take_until(lines, '\r')); !line.empty()) visit(line);
}

/// The whole of `text` as a number. A `0x` prefix means hexadecimal.
template <class T = std::uint64_t>
std::optional<T> parse_number(std::string_view text, int base = 10) {
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
    base = 16;
  }
  T value{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (problem != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const auto [end, problem] =
      std::from_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed);
  if (problem != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline std::string to_hex(std::string_view data) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const char c : data) {
    hex += digits[static_cast<unsigned char>(c) >> 4U];
    hex += digits[static_cast<unsigned char>(c) & 15U];
  }
  return hex;
}

/// "1 sample", "2 samples".
inline std::string quantity(std::uint64_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

inline std::string to_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return lower;
}

/// Whether a symbol starts as those of C++, Rust, D or OCaml do.
inline bool looks_mangled(std::string_view name) {
  return name.starts_with("_Z") || name.starts_with("_R") || name.starts_with("_D") ||
         name.starts_with("caml");
}

inline std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// The path up to its last slash; "." when it has none.
inline std::string directory_of(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string{path.substr(0, std::max<std::size_t>(slash, 1))};
}

using word_list = std::initializer_list<std::string_view>;

inline bool starts_with_any(std::string_view text, word_list starts) {
  return std::ranges::any_of(starts, [&](auto each) { return text.starts_with(each); });
}

inline bool contains_any(std::string_view text, word_list parts) {
  return std::ranges::any_of(parts,
                             [&](auto each) { return text.find(each) != std::string_view::npos; });
}

}  // namespace opcore::detail
