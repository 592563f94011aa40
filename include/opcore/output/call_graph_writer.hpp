#pragma once

#include <opcore/analysis/call_graph.hpp>
#include <opcore/analysis/selection.hpp>
#include <opcore/output/symbol_rows.hpp>

namespace opcore::detail {

/// Writes `opreport -c`: for each function its callers, itself, and its callees.
class call_graph_writer {
 public:
  call_graph_writer(text_sink& out, const classes& columns, resolver& names, const layout& style)
      : out_{out}, columns_{columns}, names_{names}, style_{style} {}

  /// `blocks` chooses the functions that get a block. Their neighbours are shown in any case.
  void write(const call_graph& graph, const symbol_order& order, const symbol_filter& blocks) {
    const auto& entries = graph.symbols.entries;
    std::vector<std::vector<neighbour>> callers(entries.size());
    std::vector<std::vector<neighbour>> callees(entries.size());
    for (const call_graph::arc& each : graph.arcs) {
      callers[each.callee].push_back({&entries[each.caller], &each.amount});
      callees[each.caller].push_back({&entries[each.callee], &each.amount});
    }
    auto listed = listed_symbols(graph.symbols, order, names_, style_.threshold);
    std::erase_if(listed,
                  [&](const symbol_entry* each) { return !blocks.keeps(names_, each->function); });
    tallies total = blocks.empty() ? graph.symbols.total : tallies{};
    for (const symbol_entry& each : entries)
      if (!blocks.empty() && blocks.keeps(names_, each.function)) total += each.amount;

    symbol_rows rows{out_, columns_, names_, style_, listed};
    const std::string rule = std::string(79, '-') + '\n';
    rows.write_titles();
    out_.write(rule);
    tallies running;
    for (const symbol_entry* each : listed) {
      const auto position = static_cast<std::size_t>(each - entries.data());
      write_side(rows, callers[position], total, true);
      rows.write_symbol("", *each, each->amount, total, running);
      callees[position].push_back({each, &each->amount, true});
      write_side(rows, callees[position], total, false);
      out_.write(rule);
    }
  }

 private:
  struct neighbour {
    const symbol_entry* entry;
    const tallies* amount;
    bool is_self = false;
  };

  /// The heaviest rows of both sides stand next to the function.
  void write_side(symbol_rows& rows, std::vector<neighbour>& side, const tallies& total,
                  bool is_above) {
    tallies sum;
    for (const neighbour& each : side) sum += *each.amount;
    const tallies& whole = style_.global_percent ? total : sum;
    std::ranges::sort(side, [&](const neighbour& a, const neighbour& b) {
      if (const auto order = rank(*a.amount, *b.amount); std::is_neq(order))
        return std::is_lt(order) != is_above;
      return std::tie(names_.name_of(a.entry->function), a.entry, a.is_self) <
             std::tie(names_.name_of(b.entry->function), b.entry, b.is_self);
    });
    const auto is_small = [&](const neighbour& each) {
      return !each.amount->reaches(style_.threshold, sum);
    };
    if (!is_above || !std::ranges::all_of(side, is_small)) std::erase_if(side, is_small);
    tallies running;
    for (const neighbour& each : side)
      rows.write_symbol("  ", *each.entry, *each.amount, whole, running,
                        each.is_self ? " [self]" : "");
  }

  text_sink& out_;
  const classes& columns_;
  resolver& names_;
  const layout& style_;
};

}  // namespace opcore::detail
