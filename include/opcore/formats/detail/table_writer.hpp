#pragma once

#include <opcore/formats/detail/text/stack_grids.hpp>
#include <opcore/formats/tables.hpp>

namespace opcore {
namespace detail {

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
  using namespace detail;
  grid cells = table_grid(data.catalog(), rows, titles, style);
  const bool is_short = has_short_names(sink_of(out), naming_of(data), style);
  if (is_short) shorten_symbols(cells, naming_of(data));
  write_grid(sink_of(out), data, cells, style, is_short);
}

OPCORE_API void write_trees(const output& out, const dataset& data, const std::vector<tree>& trees,
                            const table_style& style) {
  using namespace detail;
  const bool is_short = naming_of(data).shortens(style.format == table_format::text);
  write_grid(sink_of(out), data, stack_grid{data, trees, style, is_short}.data, style, is_short);
}

OPCORE_API std::vector<notice> write_inclusive(const output& out, const dataset& data,
                                               std::vector<graph> graphs, const table_style& style,
                                               const function_filter& chosen) {
  using namespace detail;
  naming& names = naming_of(data);
  std::vector<notice> warnings = check_included(chosen, names);
  for (graph& whole : graphs)
    std::erase_if(whole.nodes, [&](const graph_node& each) {
      return !chosen.keeps(names, id_of(each.function));
    });
  const bool is_short = has_short_names(sink_of(out), names, style);
  write_grid(sink_of(out), data, stack_grid{data, graphs, style, is_short}.data, style, is_short);
  return warnings;
}

OPCORE_API void write_statistics(const output& out, const dataset& data, const table_style& style) {
  write_grid(sink_of(out), data, statistics_grid(data.catalog(), contents_of(data).covered), style);
}

}  // namespace opcore
