#pragma once

#include <opcore/oprofile/detail/symbol_rows.hpp>
#include <opcore/reports/call_graph.hpp>

namespace opcore::detail {

/// Writes `opreport -c`: for each `listed` function its callers, itself, and its callees.
inline void write_call_graph(text_sink& out, const call_graph& graph, const symbol_listing& listed,
                             const classes& columns, resolver& names, const layout& style) {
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

}  // namespace opcore::detail
