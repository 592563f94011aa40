#pragma once

#include <opcore/oprofile/detail/tables/symbol_graph.hpp>
#include <opcore/oprofile/detail/tables/symbol_rows.hpp>

namespace opcore::detail {

/// Writes `opreport -c`: for each `listed` function its callers, itself, and its callees.
inline void write_call_graph(text_sink& out, const symbol_graph& graph,
                             const symbol_listing& listed, const column_set& columns, naming& names,
                             const layout& style) {
  const neighbours around{graph, names, style.threshold};
  symbol_rows rows{out, columns, names, style, listed.entries};
  const auto write_side = [&](const neighbours::side& side) {
    tallies running;
    for (const neighbours::row& each : side.rows)
      rows.write_symbol("  ", *each.entry, *each.amount,
                        style.global_percent ? listed.total : side.sum, running,
                        each.is_self ? " [self]" : "");
  };
  const std::string rule = std::string(79, '-') + '\n';
  rows.write_titles();
  out.write(rule);
  tallies running;
  for (const symbol_entry* each : listed.entries) {
    write_side(around.callers_of(*each));
    rows.write_symbol("", *each, each->amount, listed.total, running);
    write_side(around.callees_of(*each));
    out.write(rule);
  }
}

/// The same as data: one row for each event and each arc with an end that is `chosen`.
inline table arc_table(const symbol_graph& graph, const separated_profile& profile,
                       const function_filter& chosen) {
  const auto& [data, columns, applications, names] = profile;
  std::vector<row> rows;
  for (const symbol_graph::arc& each : graph.arcs) {
    const symbol_entry& caller = graph.symbols.entries[each.caller];
    const function_id callee = graph.symbols.entries[each.callee].function;
    if (!chosen.keeps(names, caller.function) && !chosen.keeps(names, callee)) continue;
    for (std::size_t i = 0; i < columns.size(); ++i)
      if (each.amount[i].samples != 0 || each.amount[i].weight != 0)
        rows.push_back(
            {columns.event_id_of(i),
             columns.event_of(i).name,
             {names[caller.app], names.name_in_data(caller.function), names.name_in_data(callee)},
             each.amount[i],
             graph.symbols.total[i]});
  }
  return table{std::move(rows)};
}

}  // namespace opcore::detail
