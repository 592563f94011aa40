#pragma once

#include <opcore/oprofile/detail/tables/symbol_summary.hpp>
#include <opcore/reports/call_graph.hpp>

namespace opcore::detail {

/// The samples of one such group charge the same applications in the same column.
struct by_column_and_program {
  const column_set* columns;

  [[nodiscard]] auto key(const sample_view& taken) const {
    return std::tuple{columns->position_of(taken), taken.task().app, taken.task().pid == 0};
  }
  static std::string label(const sample_view& /*taken*/) { return {}; }
};

/// OProfile's call graph: the graphs of all columns and applications as one.
struct symbol_graph {
  struct arc {
    std::uint32_t caller = 0;  ///< A position in `symbols.entries`.
    std::uint32_t callee = 0;
    tallies amount{};
  };

  symbol_summary symbols;  ///< Includes the functions that have no samples of their own.
  std::vector<arc> arcs;

  /// If the filter keeps only applications, so does the graph, at both ends of an arc.
  explicit symbol_graph(const separated_profile& profile) : symbols{profile, false} {
    const bool only_applications = contents_of(profile.data).filter.only_applications;
    interner<std::uint64_t> positions;
    for (const graph& part : call_graph(profile.data, by_column_and_program{&profile.columns})) {
      std::vector<std::optional<std::uint32_t>> entries;
      for (const graph_node& each : part.nodes) {
        const image& held = each.function.image();
        const text_id app = profile.app_of(part.first, held);
        auto& entry = entries.emplace_back();
        if (!only_applications || profile.names.images.path(held.id) == app)
          entry = symbols.position_of(app, id_of(each.function));
      }
      for (const graph_arc& each : part.arcs) {
        if (!entries[each.caller] || !entries[each.callee]) continue;
        const arc ends{*entries[each.caller], *entries[each.callee]};
        const auto [position, is_new] = positions.insert(pack(ends.caller, ends.callee));
        if (is_new) arcs.push_back(ends);
        profile.columns.add(arcs[position].amount, {part.first.raw(), each.amount, profile.names});
      }
    }
  }
};

/// One function's callers and callees, as OProfile lists them.
class neighbours {
 public:
  struct row {
    const symbol_entry* entry;
    const tallies* amount;
    bool is_self = false;  ///< Stands for the function's own samples among its callees.
  };
  struct side {
    std::vector<row> rows;
    tallies sum;  ///< Of all rows, also those under the threshold.
  };

  neighbours(const symbol_graph& graph, const naming& names, double threshold)
      : first_{graph.symbols.entries.data()},
        names_{names},
        threshold_{threshold},
        callers_(graph.symbols.entries.size()),
        callees_(callers_.size()) {
    for (const symbol_graph::arc& each : graph.arcs) {
      callers_[each.callee].push_back({first_ + each.caller, &each.amount});
      callees_[each.caller].push_back({first_ + each.callee, &each.amount});
    }
    for (const symbol_entry& each : graph.symbols.entries)
      callees_[position_of(each)].push_back({&each, &each.amount, true});
  }

  /// Lightest first. If none reaches the threshold, all stay.
  [[nodiscard]] side callers_of(const symbol_entry& entry) const {
    return arrange(callers_[position_of(entry)], true);
  }
  /// Heaviest first.
  [[nodiscard]] side callees_of(const symbol_entry& entry) const {
    return arrange(callees_[position_of(entry)], false);
  }

 private:
  [[nodiscard]] std::size_t position_of(const symbol_entry& entry) const {
    return static_cast<std::size_t>(&entry - first_);
  }

  [[nodiscard]] side arrange(std::vector<row> rows, bool are_callers) const {
    tallies sum;
    for (const row& each : rows) sum += *each.amount;
    std::ranges::sort(rows, [&](const row& a, const row& b) {
      if (const auto order = rank(*a.amount, *b.amount); std::is_neq(order))
        return std::is_lt(order) != are_callers;
      return std::tie(names_.functions.name(a.entry->function), a.entry, a.is_self) <
             std::tie(names_.functions.name(b.entry->function), b.entry, b.is_self);
    });
    const auto is_small = [&](const row& each) { return !each.amount->reaches(threshold_, sum); };
    if (!are_callers || !std::ranges::all_of(rows, is_small)) std::erase_if(rows, is_small);
    return {std::move(rows), sum};
  }

  const symbol_entry* first_;
  const naming& names_;
  double threshold_;
  std::vector<std::vector<row>> callers_;
  std::vector<std::vector<row>> callees_;
};

}  // namespace opcore::detail
