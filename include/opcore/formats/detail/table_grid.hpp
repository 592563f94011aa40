#pragma once

#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/dataset.hpp>
#include <opcore/formats/detail/text/aligned_text.hpp>
#include <opcore/formats/table_style.hpp>

// The columns of the tables that OProfile does not have, and of all CSV and JSON.
namespace opcore::detail {

inline void add_interval_columns(grid& data, const table_style& style) {
  for (const char* name : {"percent_low", "percent_high"})
    if (style.confidence) data.columns.push_back({name, grid::kind::number});
}

/// They are empty for an event that has no sampling error.
inline void add_interval_cells(std::vector<grid::cell>& row, const table_style& style,
                               const tally& amount, const tally& total, const event& of) {
  if (!style.confidence) return;
  const interval range = amount.confidence_in(total, of);
  for (const double end : {range.low, range.high})
    row.push_back(has_known_error(of) ? end : grid::cell{});
}

inline grid::column key_column(const std::string& title) {
  if (!title.starts_with("time:") &&
      (title == "time" || std::ranges::count(key::spellings, title) == 0))
    return {title};
  const key named = key::parse(title);
  return {title, named.is_path()       ? grid::kind::path
                 : named.is_function() ? grid::kind::symbol
                 : named.is_number()   ? grid::kind::number
                                       : grid::kind::text};
}

inline grid::cell label_cell(const grid::column& under, const std::string& label) {
  if (!under.is_numeric()) return label;
  if (!parse_decimal(label))
    throw error{"'" + label + "' is not a number, as a '" + under.name + "' must be", "",
                "Give the column another title."};
  return numeral{label};
}

/// Whether a table has short names. Those of a file or a pipe are read by scripts.
inline bool has_short_names(const text_sink& out, const naming& names, const table_style& style) {
  return names.shortens(out.is_terminal && style.format == table_format::text);
}

/// For a grid whose rows each stand for all functions of a name.
inline void shorten_symbols(grid& data, naming& names) {
  for (auto& row : data.rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      if (data.columns[i].holds == grid::kind::symbol)
        row[i] = names.shown.of(data.text_of(row, i));
}

inline grid::cell error_cell(const row& of, const event& measured, bool as_text) {
  if (!of.error) return {};
  const double error = std::ceil(*of.error);
  return as_text ? grid::cell{weight_text(error, measured.unit, 2)}
                 : grid::cell{static_cast<std::uint64_t>(std::min(error, 0x1p63))};
}

/// Events are never added up, so with several each row ends in its event. In text the numbers come
/// before the names, which can be of any length.
inline grid table_grid(const catalog& catalog, const table& rows,
                       const std::vector<std::string>& titles, const table_style& style) {
  const bool as_text = style.format == table_format::text;
  grid data;
  for (const std::string& name : titles) data.columns.push_back(key_column(name));
  data.columns.insert(data.columns.end(),
                      {{"samples", grid::kind::number}, {"weight", grid::kind::number}});
  const auto has_error = [](const row& each) { return each.error.has_value(); };
  const bool has_errors = std::ranges::any_of(rows, has_error);
  if (has_errors) data.columns.push_back({"error", grid::kind::number});
  data.columns.push_back({"percent", grid::kind::percent});
  if (as_text && has_errors && std::ranges::all_of(rows, has_error)) {
    data.columns[titles.size()].name = "objects";
    data.columns[titles.size() + 1].name = "bytes";
  }
  add_interval_columns(data, style);
  const bool adds_event = !rows.empty() && rows[0].event != rows[rows.size() - 1].event &&
                          std::ranges::count(titles, "event") == 0;
  if (adds_event) data.columns.push_back({"event"});
  for (const row& each : rows) {
    if (each.labels.size() != titles.size())
      throw error{"a table needs a title for each label of a row"};
    if (each.percent() < style.threshold) continue;
    const event& measured = catalog[each.event];
    auto& cells = data.rows.emplace_back();
    for (std::size_t i = 0; i < titles.size(); ++i)
      cells.push_back(label_cell(data.columns[i], each.labels[i]));
    cells.push_back(as_text && !measured.is_sampled ? grid::cell{} : each.amount.samples);
    cells.push_back(as_text && !counts_samples(measured)
                        ? grid::cell{amount_text(each.amount, measured)}
                        : each.amount.weight);
    if (has_errors) cells.push_back(error_cell(each, measured, as_text));
    cells.emplace_back(each.percent());
    add_interval_cells(cells, style, each.amount, each.total, measured);
    if (adds_event) cells.emplace_back(each.event_name);
  }
  if (style.reversed) std::ranges::reverse(data.rows);
  const auto put_labels_last = [&](auto& cells) {
    if (as_text) std::rotate(cells.begin(), cells.begin() + std::ssize(titles), cells.end());
  };
  put_labels_last(data.columns);
  std::ranges::for_each(data.rows, put_labels_last);
  return data;
}

/// Writes a whole report. Only one with short names is made to fit the width.
inline void write_grid(text_sink& out, const dataset& source, const grid& data,
                       const table_style& style, bool is_short = false) {
  if (style.format == table_format::json) {
    json_report json{out};
    json.document([&] {
      json.head(source.catalog(), source.warnings());
      write_rows(json, data);
    });
  } else if (style.format == table_format::csv) {
    write_csv(out, data);
  } else {
    out.write(aligned_text(data, {style.header, style.full_paths, is_short ? out.width : 0},
                           out.colours));
  }
  out.finish();
}

inline std::string location_text(const std::string& file, std::uint32_t line, bool full_path) {
  return file.empty() ? "(no location information)"
                      : fmt::format("{}:{}", printable(full_path ? file : base_name(file)), line);
}

}  // namespace opcore::detail
