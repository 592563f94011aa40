#pragma once

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <opcore/analysis/detail/names/syntax.hpp>
#include <opcore/base/io/file.hpp>
#include <opcore/formats/detail/printable.hpp>

// Makes `printable` text fit a number of columns.
namespace opcore::detail {

/// The width of a terminal, or else what `COLUMNS` says; 0 if neither is known.
inline std::size_t width_of_stream(int descriptor) {
  if (winsize size{}; ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
    return size.ws_col;
  return parse_number<std::uint16_t>(environment("COLUMNS")).value_or(0);
}

/// In columns, of which some characters take two.
inline std::size_t text_width(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) return text.size();
  // fmt pads by width.
  const std::size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

inline std::string_view first_columns(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  while (end < text.size()) {
    const std::size_t length = std::max<std::size_t>(utf8_length(text.substr(end)), 1);
    const std::size_t taken = text_width(text.substr(end, length));
    if (taken > width) break;
    width -= taken;
    end += length;
  }
  return text.substr(0, end);
}

inline std::string_view last_columns(std::string_view text, std::size_t width) {
  const std::size_t all = text_width(text);
  if (all <= width) return text;
  const std::string_view rest = text.substr(first_columns(text, all - width).size());
  return text_width(rest) > width ? rest.substr(utf8_length(rest)) : rest;
}

/// With `..` in place of its middle, if it is too wide.
inline std::string elided(std::string_view text, std::size_t width) {
  if (text_width(text) <= width) return std::string{text};
  if (width < 4) return std::string{first_columns(text, width)};
  const std::size_t head = (width - 2) * 2 / 5;
  return fmt::format("{}..{}", first_columns(text, head), last_columns(text, width - 2 - head));
}

/// The same for a function's short name, which first loses the file of its place, and then the
/// start of what is in its brackets.
inline std::string elided_name(std::string name, std::size_t width) {
  if (const std::size_t at = name.rfind(" at "), line = name.find(':', at);
      line != std::string::npos && text_width(name) > width)
    name.replace(at, line - at, "..");
  for (std::size_t at = 1, present = text_width(name); at < name.size() && present > width;) {
    if (name[at] != '<' && name[at] != '(') {
      at += std::max<std::size_t>(operator_length(name, at), 1);
      continue;
    }
    const std::size_t end = group_end(name, at);
    if (end == std::string::npos) break;
    const std::string inside = name.substr(at + 1, end - at - 2);
    const std::size_t all = text_width(inside);
    const std::string kept =
        all > 2
            ? fmt::format("..{}", last_columns(inside, all - std::min(all, present - width + 2)))
            : inside;
    name.replace(at + 1, inside.size(), kept);
    present -= all - text_width(kept);
    at += kept.size() + 2;
  }
  return elided(name, width);
}

/// Cuts the names of one report to size, such that no two come to look alike.
class name_fitter {
 public:
  std::string fit(const std::string& name, std::size_t width) {
    if (text_width(name) <= width) return name;
    for (int number = 1;; ++number) {
      const std::string mark = number == 1 ? "" : "~" + std::to_string(number);
      std::string text = elided_name(name, width - std::min(width, mark.size())) + mark;
      if (owners_.try_emplace(text, name).first->second == name) return text;
    }
  }

 private:
  boost::unordered_flat_map<std::string, std::string> owners_;
};

/// Breaks each line between words, and starts those that it adds with `indent`. A width of 0 is no
/// limit.
inline std::string wrapped(std::string_view text, std::size_t width,
                           std::string_view indent = "  ") {
  std::vector<std::string> lines;
  for (const std::string_view whole : split(text, '\n')) {
    std::string line{whole};
    while (width != 0 && text_width(line) > width) {
      const std::size_t first_word = line.find_first_not_of(' ');
      std::size_t end = line.rfind(' ', first_columns(line, width).size());
      if (end == std::string::npos || end < first_word) end = line.find(' ', first_word);
      if (end == std::string::npos) break;
      lines.push_back(line.substr(0, end));
      line = std::string{indent}.append(trim(std::string_view{line}.substr(end)));
    }
    lines.push_back(std::move(line));
  }
  return join(lines, "\n");
}

}  // namespace opcore::detail
