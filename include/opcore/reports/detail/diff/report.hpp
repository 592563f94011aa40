#pragma once

#include <opcore/reports/detail/diff/comparison.hpp>
#include <opcore/reports/detail/diff/run_set.hpp>

namespace opcore::detail {

/// All that a comparison found, in the order in which it is told.
struct diff_report {
  const run_set& runs;
  cost_table table;
  std::vector<std::size_t> row_of;  ///< For each of `runs.functions()`.
  comparison found;
  std::vector<std::size_t> order;  ///< Rows: the largest changes first, then the costliest.

  explicit diff_report(const run_set& aligned) : diff_report{aligned, aligned.tabulate()} {}

  /// What is slower by more than `percent`: the program, and functions that hold `least_share`.
  [[nodiscard]] std::vector<std::string> regressions(double percent, double least_share) const {
    std::vector<std::string> all;
    const auto check = [&](const finding& of, const run_tallies& cost, const std::string& name) {
      if (of.outcome != verdict::slower || table.share(cost) < least_share) return false;
      // A common shift that is real slows the function too.
      const bool counts_shift = found.shift.outcome == verdict::slower;
      const double change = std::max(of.change->percent(), counts_shift ? table.change(cost) : 0);
      if (change <= percent) return false;
      all.push_back(name + (std::isinf(change) ? " is new" : fmt::format(" by {:.1f}%", change)));
      return true;
    };
    check(found.whole, table.totals, "the whole program");
    for (const std::size_t row : order) {
      const cost_table::row& each = table.rows[row];
      if (!check(found.self[row], each.self, each.name) && runs.has_stacks())
        check(found.inclusive[row], each.inclusive, each.name + " with its callees");
    }
    return all;
  }

 private:
  diff_report(const run_set& aligned, std::pair<cost_table, std::vector<std::size_t>> tabulated)
      : runs{aligned},
        table{std::move(tabulated.first)},
        row_of{std::move(tabulated.second)},
        found{table} {
    std::vector<std::tuple<verdict, double, std::string_view, std::size_t>> ranks;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      const cost_table::row& each = table.rows[row];
      if (samples_in(each.self) + samples_in(each.inclusive) == 0) continue;
      const double base = table.mean(each.self, 0);
      const double now = table.mean(each.self, 1);
      const verdict outcome = found.self[row].outcome;
      ranks.emplace_back(is_change(outcome) ? outcome : verdict::unsure,
                         is_change(outcome) ? -std::abs(now - base) : -(now + base), each.name,
                         row);
    }
    std::ranges::sort(ranks);
    for (const auto& each : ranks) order.push_back(std::get<3>(each));
  }
};

}  // namespace opcore::detail
