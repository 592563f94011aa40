#pragma once

#include <opcore/formats/detail/grid.hpp>

// GitHub's flavour of Markdown.
namespace opcore::detail {

/// Text that stays text: no emphasis, link, HTML or mention.
inline std::string markdown_text(std::string_view raw) {
  std::string text;
  for (const char c : printable(raw)) {
    if (std::string_view{"\\`*_[]<>|#&~$!"}.find(c) != std::string_view::npos) text += '\\';
    text += c;
    // No escape stops these, but an empty comment does.
    if (c == '@' || c == '#' || text.ends_with(":/")) text += "<!-- -->";
  }
  return text;
}

inline std::string markdown_code(std::string_view raw) {
  const std::string text = printable(raw);
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) fence += '`';
  const char* margin = fence.size() > 1 ? " " : "";
  return fmt::format("{0}{1}{2}{1}{0}", fence, margin, text);
}

inline std::string markdown_table(const grid& data) {
  std::string text = "|";
  for (const grid::column& each : data.columns) text += " " + markdown_text(each.name) + " |";
  text += "\n|";
  for (const grid::column& each : data.columns) text += each.is_numeric() ? "--:|" : "---|";
  for (const auto& row : data.rows) {
    text += "\n|";
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool is_code = data.columns[i].holds == grid::kind::symbol;
      std::string cell = (is_code ? markdown_code : markdown_text)(data.text_of(row, i));
      if (is_code) replace_all(cell, "|", "\\|");  // It would end the cell even there.
      text += " " + cell + " |";
    }
  }
  return text + '\n';
}

}  // namespace opcore::detail
