#include <fmt/format.h>

#include <opcore/reports/detail/diff/comparison.hpp>
#include <random>

#include "support.hpp"

namespace diff_simulation_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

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
  /// The functions do their work in this many callees each. A single one is shared by all.
  std::uint32_t callees = 0;

  /// The functions have the first rows. Then comes `main`, which calls them.
  cost_table draw(std::mt19937_64& random) const {
    cost_table table{base_runs, new_runs};
    for (std::uint32_t row = 0; row <= functions * (1 + callees); ++row) table.add_row("");
    double harmonic = 0;
    for (std::uint32_t rank = 1; rank < functions; ++rank) harmonic += 1.0 / rank;
    const auto noise = [&](double size) {
      return std::exp(size * std::normal_distribution<>{}(random));
    };
    for (std::size_t run = 0; run < table.totals.size(); ++run) {
      const bool is_new = run >= base_runs;
      const double period = 1e6 / (is_new ? new_rate : 1);
      const double all = samples * 1e6 / period * noise(common_noise) * (is_new ? shift : 1);
      const auto sample = [&](const cost_table::path& stack, double mean) {
        const auto count = std::poisson_distribution<std::uint64_t>{mean}(random);
        if (count > 0)
          table.add(run, stack,
                    {count, count * std::uint64_t(period), double(count) * period * period});
      };
      for (std::uint32_t rank = 0; rank < functions; ++rank) {
        const double share =
            rank == 0 ? 0.3 * (is_new ? slowdown : 1) * noise(first_noise) : 0.7 / rank / harmonic;
        const double mean = all * share * noise(own_noise);
        if (callees == 0) sample({rank, functions}, mean);
        for (std::uint32_t i = 1; i <= callees; ++i)
          sample({functions + i + (callees == 1 ? 0 : rank * callees), rank, functions},
                 mean / callees);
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

  /// Also prints them, as docs/opdiff.md quotes them.
  rates(const std::string& title, const scenario& world, int trials) {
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
    fmt::print("{}, {} comparisons: any alarm {:.1f}%, found {:.1f}%, another blamed {:.1f}%\n",
               title, trials, any_alarm, first_slower, others_changed);
  }
};

}  // namespace

TEST_CASE("A diff raises a false alarm in at most 5% of comparisons", "[simulation]") {
  const auto [title, world, trials] = GENERATE(table<std::string, scenario, int>({
      {"10% noise of the whole run", {}, 2000},
      {"no noise", {.common_noise = 0}, 1000},
      {"10% noise of each function", {.common_noise = 0, .own_noise = 0.1}, 2000},
      {"both kinds of noise", {.own_noise = 0.1}, 1000},
      {"one noisy function", {.functions = 20, .first_noise = 0.1}, 400},
      {"2 functions", {.functions = 2, .own_noise = 0.1}, 1000},
      {"200 functions", {.functions = 200}, 200},
      {"2 runs a side", {.base_runs = 2, .new_runs = 2, .own_noise = 0.1}, 1000},
      {"1 run against 5", {.base_runs = 1, .own_noise = 0.1}, 1000},
      {"1 run a side", {.base_runs = 1, .new_runs = 1}, 2000},
      {"1 run a side, both kinds of noise",
       {.base_runs = 1, .new_runs = 1, .own_noise = 0.1},
       1000},
      {"200 samples", {.samples = 200}, 1000},
      {"a million samples", {.samples = 1e6, .own_noise = 0.02}, 500},
      {"a tenth of the rate", {.new_rate = 0.1}, 500},
      {"a shared callee", {.callees = 1}, 500},
  }));
  CAPTURE(title);
  CHECK(rates{"Unchanged, " + title, world, trials}.any_alarm <= 5);
}

TEST_CASE("A diff finds a 20% slowdown of a 30% function, and blames no other", "[simulation]") {
  auto [title, world, trials] = GENERATE(table<std::string, scenario, int>({
      {"10% noise of the whole run", {}, 2000},
      {"and 3% of each function", {.own_noise = 0.03}, 500},
      {"2 functions", {.functions = 2}, 1000},
      {"200 functions", {.functions = 200}, 200},
      {"3 runs a side", {.base_runs = 3, .new_runs = 3}, 1000},
      {"all else 30% slower too", {.shift = 1.3}, 500},
      {"four times the rate", {.new_rate = 4}, 500},
      {"a shared callee", {.callees = 1}, 500},
  }));
  world.slowdown = 1.2;
  const rates seen{"Slower, " + title, world, trials};
  CAPTURE(title);
  CHECK(seen.first_slower >= 90);
  CHECK(seen.others_changed <= 5);
  CHECK(seen.first_covered >= 95);
}

// No yardstick takes out a function's own noise. Only more runs do.
TEST_CASE("A diff needs more runs for a function that is noisy itself", "[simulation]") {
  scenario world{.common_noise = 0, .own_noise = 0.1, .slowdown = 1.2};
  CHECK(rates{"Slower, 10% noise of each function", world, 1000}.first_covered >= 95);
  world.base_runs = world.new_runs = 20;
  CHECK(rates{"The same with 20 runs a side", world, 300}.first_slower >= 90);
}

TEST_CASE("With one run a side, a diff finds a doubling", "[simulation]") {
  CHECK(rates{"1 run a side, a 30% function doubled",
              {.base_runs = 1, .new_runs = 1, .slowdown = 2},
              1000}
            .first_slower >= 90);
  CHECK(rates{"1 run a side, all doubled", {.base_runs = 1, .new_runs = 1, .shift = 2}, 1000}
            .whole_slower >= 80);
}

TEST_CASE("A shift of the whole program is no function's own", "[simulation]") {
  const rates seen{"All 50% slower", {.shift = 1.5}, 500};
  CHECK(seen.whole_slower >= 90);
  CHECK(seen.first_slower + seen.others_changed <= 5);
}

}  // namespace diff_simulation_test
