#pragma once

#include <opcore/analysis/diff_comparison.hpp>
#include <random>

namespace opcore::detail::simulation {

/// A program of 5,000 samples. Its first function holds 30%, and the others fall off as 1/rank.
struct scenario {
  std::uint32_t functions = 6;
  std::size_t base_runs = 5;
  std::size_t new_runs = 5;
  double samples = 5000;
  double common_noise = 0.1;  ///< Of the whole run.
  double own_noise = 0;       ///< Of each function.
  double first_noise = 0;     ///< Of the first function alone.
  double slowdown = 1;        ///< Of the first function.
  double shift = 1;           ///< Of all.
  double new_rate = 1;        ///< How many times faster the new side was sampled.
  /// The functions do their work in callees: this many each, or one that they share.
  std::uint32_t callees = 0;

  /// The functions have the first rows. Then comes `main`, which calls them.
  cost_table draw(std::mt19937_64& random) const {
    cost_table table{base_runs, new_runs};
    for (std::uint32_t row = 0; row <= functions * (1 + callees); ++row) table.add_row("");
    double harmonic = 0;
    for (std::uint32_t rank = 1; rank < functions; ++rank) harmonic += 1.0 / rank;
    const auto noise = [&](double size) { return std::exp(size * std::normal_distribution<>{}(random)); };
    for (std::size_t run = 0; run < table.totals.size(); ++run) {
      const bool is_new = run >= base_runs;
      const double period = 1e6 / (is_new ? new_rate : 1);
      const double all = samples * 1e6 / period * noise(common_noise) * (is_new ? shift : 1);
      const auto sample = [&](const cost_table::path& stack, double mean) {
        const auto count = std::poisson_distribution<std::uint64_t>{mean}(random);
        if (count > 0)
          table.add(run, stack, {count, count * std::uint64_t(period), double(count) * period * period});
      };
      for (std::uint32_t rank = 0; rank < functions; ++rank) {
        const double share = rank == 0 ? 0.3 * (is_new ? slowdown : 1) * noise(first_noise) : 0.7 / rank / harmonic;
        const double mean = all * share * noise(own_noise);
        if (callees == 0) sample({rank, functions}, mean);
        for (std::uint32_t i = 1; i <= callees; ++i)
          sample({functions + i + (callees == 1 ? 0 : rank * callees), rank, functions}, mean / callees);
      }
    }
    return table;
  }
};

/// Percentages of seeded comparisons.
struct rates {
  double any_alarm = 0;
  double whole_slower = 0;
  double first_slower = 0;
  double others_changed = 0;
  double first_covered = 0;  ///< Its interval holds the true slowdown.

  rates(const scenario& world, int trials) {
    std::mt19937_64 random{20240229};
    const auto changed = [](const finding& each) { return is_change(each.outcome); };
    for (int i = 0; i < trials; ++i) {
      const comparison found{world.draw(random)};
      const auto count = [&](double& rate, bool holds) { rate += holds ? 100.0 / trials : 0; };
      count(any_alarm, changed(found.whole) || changed(found.shift) ||
                           std::ranges::any_of(found.self, changed) ||
                           std::ranges::any_of(found.inclusive, changed));
      count(whole_slower, found.whole.outcome == verdict::slower);
      const auto first = found.inclusive.begin();
      count(first_slower, first->outcome == verdict::slower);
      count(others_changed, std::any_of(first + 1, first + world.functions, changed));
      const interval range = first->change.value().range();
      const double truth = 100 * (world.slowdown - 1);
      count(first_covered, range.low <= truth && truth <= range.high);
    }
  }
};

}  // namespace opcore::detail::simulation
