#pragma once

#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/detail/key.hpp>
#include <opcore/analysis/detail/loaded_profile.hpp>
#include <opcore/formats/grid.hpp>
#include <opcore/oprofile/detail/layout.hpp>
#include <opcore/reports/call_graph.hpp>
#include <opcore/reports/call_tree.hpp>

// The columns of the reports that OProfile does not have, and of CSV and JSON.
namespace opcore::detail {

inline void add_amount_columns(grid& data, const layout& style) {
  data.columns.insert(data.columns.end(), {{"samples", grid::kind::number},
                                           {"weight", grid::kind::number},
                                           {"percent", grid::kind::percent}});
  if (style.confidence)
    data.columns.insert(data.columns.end(), {{"percent_low", grid::kind::number},
                                             {"percent_high", grid::kind::number}});
}

/// They are empty for an event that has no sampling error.
inline void add_interval_cells(std::vector<std::string>& row, const tally& amount,
                               const tally& total, const event& of) {
  const interval range = amount.confidence_in(total);
  for (const double end : {range.low, range.high})
    row.push_back(counts_samples(of) ? decimal_text(end) : "");
}

inline void add_amount_cells(std::vector<std::string>& cells, const row& of, const event& measured,
                             const layout& style, bool as_text) {
  const bool has_unit = as_text && !counts_samples(measured);
  cells.insert(cells.end(),
               {as_text && !measured.is_sampled ? "" : std::to_string(of.amount.samples),
                has_unit ? amount_text(of.amount, measured) : std::to_string(of.amount.weight),
                decimal_text(of.percent())});
  if (style.confidence) add_interval_cells(cells, of.amount, of.total, measured);
}

inline grid::column key_column(const std::string& name) {
  if (name == "app" || name == "image" || name == "file") return {name, grid::kind::path};
  return {name, key::parse(name).is_number() ? grid::kind::number : grid::kind::text};
}

/// `--group-by`. Events are never added up, so with several each row ends in its event.
inline grid grouped_grid(const table& rows, const std::vector<std::string>& key_names,
                         const catalog& catalog, const layout& style, bool as_text) {
  grid data;
  for (const std::string& name : key_names) data.columns.push_back(key_column(name));
  add_amount_columns(data, style);
  const bool adds_event = !rows.empty() && rows[0].event != rows[rows.size() - 1].event &&
                          std::ranges::find(key_names, "event") == key_names.end();
  if (adds_event) data.columns.push_back({"event"});
  for (const row& each : rows) {
    if (each.percent() < style.threshold) continue;
    add_amount_cells(data.rows.emplace_back(each.labels), each, catalog[each.event], style,
                     as_text);
    if (adds_event) data.rows.back().push_back(each.event_name);
  }
  if (style.reversed) std::ranges::reverse(data.rows);
  return data;
}

/// For reading, the numbers come before the names, which can be of any length.
inline grid with_keys_last(grid data, std::size_t key_count) {
  const auto rotate = [&](auto& cells) {
    std::rotate(cells.begin(), cells.begin() + static_cast<long>(key_count), cells.end());
  };
  rotate(data.columns);
  for (auto& row : data.rows) rotate(row);
  return data;
}

/// `-c` as data: one row for each event and each arc with an end that is `chosen`.
inline grid arc_grid(const call_graph& graph, const classes& columns, resolver& names,
                     const layout& style, const symbol_filter& chosen) {
  std::vector<row> rows;
  for (const call_graph::arc& each : graph.arcs) {
    const symbol_entry& caller = graph.symbols.entries[each.caller];
    const function_id callee = graph.symbols.entries[each.callee].function;
    if (!chosen.keeps(names, caller.function) && !chosen.keeps(names, callee)) continue;
    for (std::size_t i = 0; i < columns.size(); ++i)
      if (each.amount[i].samples != 0 || each.amount[i].weight != 0)
        rows.push_back({columns[i].event,
                        columns.event_of(i).name,
                        {names[caller.app], names.name_of(caller.function), names.name_of(callee)},
                        each.amount[i],
                        graph.symbols.total[i]});
  }
  return grouped_grid(table{std::move(rows)}, {"app", "caller", "symbol"}, names.names(), style,
                      false);
}

/// Mutual recursion can be thousands deep, so past some depth a number stands for the blanks.
inline std::string tree_indent(std::size_t depth) {
  constexpr std::size_t deepest = 60;
  return depth <= deepest ? std::string(2 * depth, ' ')
                          : fmt::format("{:>{}} ", depth, 2 * deepest + 1);
}

/// `--tree`, one event after another. As text the depth is an indent; as data it is a column.
inline grid tree_grid(loaded_profile& loaded, call_tree::direction from, const layout& style,
                      bool as_text) {
  using kind = grid::kind;
  resolver& names = loaded.names();
  const bool names_event = !as_text || loaded.covered().by_event.size() > 1;
  std::set<std::string> titles;
  for (const auto& each : loaded.covered().by_event)
    titles.insert(amount_title(loaded.catalog()[each.first]));
  const std::string title = !as_text || titles.empty() ? "samples"
                            : titles.size() == 1       ? *titles.begin()
                                                       : "amount";
  grid data{{{as_text ? "inclusive %" : "inclusive_percent", kind::percent},
             {as_text ? "self %" : "self_percent", kind::percent},
             {title, kind::number}},
            {}};
  if (style.confidence)
    data.columns.insert(data.columns.end(),
                        {{"percent_low", kind::number}, {"percent_high", kind::number}});
  if (names_event) data.columns.push_back({"event"});
  if (!as_text) data.columns.insert(data.columns.end(), {{"depth", kind::number}, {"image"}});
  if (style.source_lines) data.columns.push_back({"location"});
  data.columns.push_back({"symbol"});
  for (const auto& [event, total] : loaded.covered().by_event) {
    for (const call_tree::line& each :
         call_tree{loaded.samples(), event, names, from}.lines(style.threshold)) {
      const function& named = names[each.function];
      const tally branch =
          from == call_tree::direction::top_down ? each.inclusive.value_or(tally{}) : each.self;
      const opcore::event& measured = loaded.catalog()[event];
      auto& row = data.rows.emplace_back();
      row = {each.inclusive ? decimal_text(each.inclusive->percent_of(total)) : "",
             decimal_text(each.self.percent_of(total)),
             as_text ? amount_text(branch, measured) : std::to_string(branch.samples)};
      if (style.confidence) add_interval_cells(row, branch, total, measured);
      if (names_event) row.push_back(measured.name);
      if (!as_text)
        row.insert(row.end(), {std::to_string(each.depth), names[names.label_of(named.image)]});
      if (style.source_lines) row.push_back(style.location(names, names.origin_of(each.function)));
      row.push_back(as_text ? tree_indent(each.depth) + names[named.name] +
                                  (named.is_inlined ? " (inlined)" : "")
                            : names[named.name]);
    }
  }
  return data;
}

/// `--stats`.
inline grid statistics_grid(const catalog& catalog, const coverage& shown) {
  grid data{{{"name"}, {"value"}}, {}};
  const auto add = [&](const std::string& name, const auto& value) {
    if (auto text = fmt::format("{}", value); !text.empty())
      data.rows.push_back({name, std::move(text)});
  };
  add("format", catalog.info.format);
  add("command", catalog.info.command);
  add("host", catalog.info.host);
  add("kernel", catalog.info.kernel_release);
  add("machine", catalog.info.machine);
  add("samples", shown.samples);
  for (const auto& [id, sum] : shown.by_event) {
    add("samples of " + catalog[id].name, sum.samples);
    add("weight of " + catalog[id].name, sum.weight);
  }
  opcore::counters counted = catalog.counters;
  for (const char* always : {counter::lost_samples, counter::throttled, counter::unknown_records,
                             counter::damaged_records})
    counted.try_emplace(always, 0);
  for (const auto& [name, value] : counted) add(name, value);
  std::uint64_t unnamed = 0;
  for (const auto& each : shown.unnamed) unnamed += each.second;
  add("unnamed_samples", unnamed);
  if (shown.with_stacks != 0) {
    add("complete_stacks", shown.complete_stacks());
    add("complete_stacks_percent",
        decimal_text(percent(shown.complete_stacks(), shown.with_stacks)));
  }
  for (const auto& [reason, count] : shown.truncated)
    add(fmt::format("truncated: {}", describe(reason)), count);
  add("distinct_frames", catalog.frame_count() - 1);
  add("stack_nodes", catalog.stack_count() - 1);
  return data;
}

}  // namespace opcore::detail
