#pragma once

#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/formats/tables.hpp>
#include <set>

namespace opcore {
namespace detail {

/// Mutual recursion can be thousands deep, so past some depth a number stands for the blanks.
inline std::string tree_indent(std::size_t depth) {
  constexpr std::size_t deepest = 60;
  return depth <= deepest ? std::string(2 * depth, ' ')
                          : fmt::format("{:>{}} ", depth, 2 * deepest + 1);
}

/// One tree after another. In text the depth is an indent; otherwise it is a column.
inline grid tree_grid(const catalog& catalog, const std::vector<tree>& trees,
                      const table_style& style) {
  using kind = grid::kind;
  const bool as_text = style.format == table_format::text;
  const bool names_event =
      !as_text || (!trees.empty() && trees.front().event != trees.back().event);
  const bool names_group = !trees.empty() && !trees.front().labels.empty();
  std::set<std::string> titles;
  for (const tree& each : trees) titles.insert(amount_title(catalog[each.event]));
  const std::string title = !as_text || titles.empty() ? "samples"
                            : titles.size() == 1       ? *titles.begin()
                                                       : "amount";
  grid data{{{as_text ? "inclusive %" : "inclusive_percent", kind::percent},
             {as_text ? "self %" : "self_percent", kind::percent},
             {title, kind::number}}};
  add_interval_columns(data, style);
  if (names_event) data.columns.push_back({"event"});
  if (names_group) data.columns.push_back({"group"});
  if (!as_text) data.columns.insert(data.columns.end(), {{"depth", kind::number}, {"image"}});
  if (style.source_lines) data.columns.push_back({"location"});
  data.columns.push_back({"symbol"});
  for (const tree& whole : trees) {
    const event& measured = catalog[whole.event];
    for (const auto& [depth, function, self, inclusive] : whole.nodes) {
      const tally branch =
          whole.direction == tree_direction::top_down ? inclusive.value_or(self) : self;
      auto& row = data.rows.emplace_back();
      row = {inclusive ? inclusive->percent_of(whole.total) : grid::cell{},
             self.percent_of(whole.total),
             as_text ? grid::cell{amount_text(branch, measured)} : branch.samples};
      add_interval_cells(row, style, branch, whole.total, measured);
      if (names_event) row.emplace_back(measured.name);
      if (names_group) row.emplace_back(whole.label());
      if (!as_text) row.insert(row.end(), {std::uint64_t{depth}, function.image().label()});
      if (style.source_lines)
        row.emplace_back(location_text(function.file(), function.line(), style.full_paths));
      row.emplace_back(as_text ? tree_indent(depth) + function.name() +
                                     (function.is_inlined() ? " (inlined)" : "")
                               : function.name());
    }
  }
  return data;
}

inline grid statistics_grid(const catalog& catalog, const coverage& shown) {
  grid data{{{"name"}, {"value"}}};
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
        fmt::format("{:.4f}", percent(shown.complete_stacks(), shown.with_stacks)));
  }
  for (const auto& [reason, count] : shown.truncated)
    add(fmt::format("truncated: {}", describe(reason)), count);
  add("distinct_frames", catalog.frame_count() - 1);
  add("stack_nodes", catalog.stack_count() - 1);
  return data;
}

}  // namespace detail

OPCORE_API void write_table(const output& out, const dataset& data, const table& rows,
                            const std::vector<std::string>& titles, const table_style& style) {
  write_grid(sink_of(out), data, detail::table_grid(data.catalog(), rows, titles, style), style);
}

OPCORE_API void write_trees(const output& out, const dataset& data, const std::vector<tree>& trees,
                            const table_style& style) {
  write_grid(sink_of(out), data, detail::tree_grid(data.catalog(), trees, style), style);
}

OPCORE_API void write_statistics(const output& out, const dataset& data, const table_style& style) {
  write_grid(sink_of(out), data, statistics_grid(data.catalog(), contents_of(data).covered), style);
}

}  // namespace opcore
