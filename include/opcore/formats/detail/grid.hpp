#pragma once

#include <opcore/formats/detail/json_report.hpp>
#include <variant>

namespace opcore::detail {

/// Rows under named columns, ready to be written as text, CSV or JSON.
struct grid {
  enum class kind : std::uint8_t { text, path, symbol, number, percent };
  struct column {
    std::string name;
    kind holds = kind::text;
    int decimals = 4;          ///< Of its fractions.
    bool is_optional = false;  ///< Text leaves it out before it cuts names short.

    [[nodiscard]] bool is_numeric() const {
      return holds == kind::number || holds == kind::percent;
    }
  };
  /// A name in the text of a tree.
  struct nested {
    std::size_t depth = 0;
    std::string name{};
    std::string_view note{};
  };
  /// An empty cell is a value that does not apply.
  using cell = std::variant<std::monostate, std::string, numeral, std::uint64_t, double, nested>;

  std::vector<column> columns;
  std::vector<std::vector<cell>> rows{};

  [[nodiscard]] std::string text_of(const std::vector<cell>& row, std::size_t i) const {
    if (const auto* text = std::get_if<std::string>(&row[i])) return *text;
    if (const auto* node = std::get_if<nested>(&row[i])) return node->name;
    if (const auto* spelled = std::get_if<numeral>(&row[i])) return spelled->text;
    if (const auto* whole = std::get_if<std::uint64_t>(&row[i])) return std::to_string(*whole);
    const auto* fraction = std::get_if<double>(&row[i]);
    return fraction != nullptr ? fmt::format("{:.{}f}", *fraction, columns[i].decimals) : "";
  }
};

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
      cells[i] =
          data.columns[i].is_numeric() ? data.text_of(row, i) : csv_cell(data.text_of(row, i));
    out.print("{}\n", join(cells, ","));
  }
}

/// The member `rows`: an object for each row, one to a line.
inline void write_rows(json_report& json, const grid& data) {
  const auto write_cell = [&](const std::vector<grid::cell>& row, std::size_t i) -> json_writer& {
    json.key(data.columns[i].name);
    if (!data.columns[i].is_numeric()) return json.value(data.text_of(row, i));
    if (std::holds_alternative<std::monostate>(row[i])) return json.value(nullptr);
    const auto* fraction = std::get_if<double>(&row[i]);
    if (fraction == nullptr) return json.value(numeral{data.text_of(row, i)});
    // As text would round it.
    const long double scale = std::pow(10.0L, data.columns[i].decimals);
    return json.value(static_cast<double>(std::nearbyint(*fraction * scale)) /
                      static_cast<double>(scale));
  };
  json.key("rows").array(
      data.rows,
      [&](const auto& row) {
        json.object([&] {
          for (std::size_t i = 0; i < row.size(); ++i) write_cell(row, i);
        });
      },
      json_writer::layout::lines);
}

}  // namespace opcore::detail
