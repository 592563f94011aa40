#pragma once

#include <opcore/formats/detail/text_sink.hpp>

namespace opcore::detail {

/// Rows under named columns, ready to be written as text, CSV or JSON.
struct grid {
  enum class kind : std::uint8_t { text, path, number, percent };
  struct column {
    std::string name;
    kind holds = kind::text;

    [[nodiscard]] bool is_numeric() const {
      return holds == kind::number || holds == kind::percent;
    }
  };

  std::vector<column> columns;
  std::vector<std::vector<std::string>> rows;  ///< An empty number is one that does not apply.
};

inline std::string decimal_text(double value) { return fmt::format("{:.4f}", value); }

/// Quoted as RFC 4180 says. Text that a spreadsheet would run as a formula gets a leading `'`.
inline std::string csv_cell(std::string_view raw) {
  std::string text = printable(raw, "\n");
  if (!text.empty() && std::string_view{"=+-@"}.find(text[0]) != std::string_view::npos)
    text.insert(0, "'");
  if (text.find_first_of(",\"\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

inline void write_csv(text_sink& out, const grid& data) {
  std::vector<std::string> cells;
  for (const grid::column& each : data.columns) cells.push_back(csv_cell(each.name));
  out.print("{}\n", join(cells, ","));
  for (const auto& row : data.rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      cells[i] = data.columns[i].is_numeric() ? row[i] : csv_cell(row[i]);
    out.print("{}\n", join(cells, ","));
  }
}

/// Aligned columns. One very long name does not push the next column away on every row.
inline std::string aligned_text(const grid& data, bool with_titles, bool full_paths,
                                const palette& colours) {
  constexpr std::size_t widest = 48;
  const auto shown = [&](std::size_t column, const std::string& cell) {
    return printable(data.columns[column].holds == grid::kind::path && !full_paths ? base_name(cell)
                                                                                   : cell);
  };
  std::vector<std::string> titles;
  std::vector<std::size_t> widths;
  for (const grid::column& each : data.columns)
    widths.push_back(titles.emplace_back(each.name).size());
  for (const auto& row : data.rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(shown(i, row[i]).size(), widest));
  const auto line = [&](const std::vector<std::string>& row) {
    std::string text;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = shown(i, row[i]);
      const double heat =
          data.columns[i].holds == grid::kind::percent ? parse_decimal(cell).value_or(0) : 0;
      text += data.columns[i].is_numeric()
                  ? colours.heat(heat, fmt::format("{:>{}}", cell, widths[i]))
                  : fmt::format("{:<{}}", cell, widths[i]);
      text += "  ";
    }
    return text.erase(text.find_last_not_of(' ') + 1);
  };
  std::string text = with_titles ? colours.bold(line(titles)) + '\n' : "";
  for (const auto& row : data.rows) text += line(row) + '\n';
  return text;
}

inline void write_text(text_sink& out, const grid& data, bool with_titles, bool full_paths) {
  out.write(aligned_text(data, with_titles, full_paths, out.colours));
}

}  // namespace opcore::detail
