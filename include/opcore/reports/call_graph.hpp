#pragma once

#include <opcore/oprofile/detail/symbol_summary.hpp>
#include <opcore/reports/detail/stack_sums.hpp>

namespace opcore::detail {

/// Who calls whom. An arc counts a sample once, however often recursion repeats it on the stack.
struct call_graph {
  struct arc {
    std::uint32_t caller = 0;  ///< A position in `symbols.entries`.
    std::uint32_t callee = 0;
    tallies amount{};
  };

  symbol_summary symbols;  ///< Includes the functions that have no samples of their own.
  std::vector<arc> arcs;

  /// `stored_arcs` are the two-frame stacks of a source that has no whole ones. With
  /// `only_applications`, an arc is kept only if both its ends are in the application itself.
  call_graph(std::span<const sample_view> samples, std::span<const sample_view> stored_arcs,
             const classes& columns, resolver& names, bool only_applications)
      : symbols{samples, columns, names, false} {
    // The samples of a group have the same column, and charge the same applications.
    std::map<std::tuple<classes::column, image_id, bool>, std::vector<const sample_view*>> groups;
    for (const auto& stacks : {samples, stored_arcs})
      for (const sample_view& each : stacks)
        groups[{columns.column_for(each), each.task().app, each.task().pid == 0}].push_back(&each);
    stack_sums sums{names.names()};
    for (const auto& [key, members] : groups) {
      for (const sample_view* each : members) sums.add(each->raw().stack, each->amount());
      add(sums, *members.front(), columns, only_applications);
    }
  }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  /// A function on the way down a stack, and the arc that led to it.
  struct step {
    std::uint32_t symbol = none;
    std::uint32_t arc = none;
    bool starts_frame = false;  ///< False if it is inlined into the one before.
  };

  void add(stack_sums& sums, const sample_view& typical, const classes& columns,
           bool only_applications) {
    resolver& names = resolver_of(typical);
    std::vector<step> path{step{}};
    const auto enter = [&](function_id function, bool starts_frame) {
      const image_id held = names[function].image;
      const text_id app = columns.app_of(typical, held);
      const std::uint32_t symbol = only_applications && names.path_of(held) != app
                                       ? none
                                       : symbols.position_of(app, function);
      path.push_back({symbol, enter_arc(path.back().symbol, symbol), starts_frame});
    };
    sums.drain(
        [&](frame_id frame) {
          enter(names.holder_of(frame), true);
          const auto inlined = names.inlined_in(frame);
          for (std::size_t i = inlined.size(); i-- > 0;) enter(inlined[i].function, false);
        },
        [&](const tally& sum) {
          for (bool is_left = false; !is_left; path.pop_back()) {
            is_left = path.back().starts_frame;
            if (const std::uint32_t left = path.back().arc; left != none && --on_path_[left] == 0)
              columns.add(arcs[left].amount, {typical.raw(), sum, names});
          }
        });
  }

  std::uint32_t enter_arc(std::uint32_t caller, std::uint32_t callee) {
    if (caller == none || callee == none) return none;
    const auto [entry, is_new] =
        positions_.try_emplace(pack(caller, callee), static_cast<std::uint32_t>(arcs.size()));
    if (is_new) {
      arcs.push_back({caller, callee});
      on_path_.push_back(0);
    }
    ++on_path_[entry->second];
    return entry->second;
  }

  boost::unordered_flat_map<std::uint64_t, std::uint32_t> positions_;
  std::vector<std::uint32_t> on_path_;  // By arc: how often the current stack holds it.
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

  neighbours(const call_graph& graph, const resolver& names, double threshold)
      : first_{graph.symbols.entries.data()},
        names_{names},
        threshold_{threshold},
        callers_(graph.symbols.entries.size()),
        callees_(callers_.size()) {
    for (const call_graph::arc& each : graph.arcs) {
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
      return std::tie(names_.name_of(a.entry->function), a.entry, a.is_self) <
             std::tie(names_.name_of(b.entry->function), b.entry, b.is_self);
    });
    const auto is_small = [&](const row& each) { return !each.amount->reaches(threshold_, sum); };
    if (!are_callers || !std::ranges::all_of(rows, is_small)) std::erase_if(rows, is_small);
    return {std::move(rows), sum};
  }

  const symbol_entry* first_;
  const resolver& names_;
  double threshold_;
  std::vector<std::vector<row>> callers_;
  std::vector<std::vector<row>> callees_;
};

}  // namespace opcore::detail
