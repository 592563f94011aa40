#include <catch2/catch.hpp>
#include <opcore/analysis/diff_comparison.hpp>
#include <opcore/analysis/diff_names.hpp>
#include <opcore/base/file.hpp>
#include <random>

using namespace opcore;
using namespace opcore::detail;

namespace {

/// A program of 5,000 samples. Its first function holds 30%, and the others fall off as 1/rank.
struct scenario {
  std::size_t functions = 6;
  std::size_t base_runs = 5;
  std::size_t new_runs = 5;
  double common_noise = 0.1;  ///< Of the whole run.
  double own_noise = 0;       ///< Of each function.
  double slowdown = 1;        ///< Of the first function.
  double shift = 1;           ///< Of all.
  double new_rate = 1;        ///< How many times faster the new side was sampled.

  /// The last row is `main`, which calls all the others.
  cost_table draw(std::mt19937_64& random) const {
    const run_tallies none(base_runs + new_runs);
    cost_table table{base_runs, none, {functions + 1, {"", "", none, none}}};
    double harmonic = 0;
    for (std::size_t rank = 1; rank < functions; ++rank) harmonic += 1.0 / double(rank);
    std::normal_distribution<> normal;
    for (std::size_t run = 0; run < none.size(); ++run) {
      const bool is_new = run >= base_runs;
      const double period = 1e6 / (is_new ? new_rate : 1);
      const double cost = 5e9 * std::exp(common_noise * normal(random)) * (is_new ? shift : 1);
      for (std::size_t rank = 0; rank < functions; ++rank) {
        const double share = rank == 0 ? 0.3 * (is_new ? slowdown : 1) : 0.7 / double(rank) / harmonic;
        const auto count = std::poisson_distribution<std::uint64_t>{
            cost * share * std::exp(own_noise * normal(random)) / period}(random);
        const tally sum{count, count * std::uint64_t(period), double(count) * period * period};
        table.totals[run] += table.rows[rank].self[run] = table.rows[rank].inclusive[run] = sum;
      }
    }
    table.rows.back().inclusive = table.totals;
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
    if (!environment("OPCORE_FULL_TESTS").empty()) trials *= 5;
    std::mt19937_64 random{20240229};
    const auto changed = [](const finding& each) { return is_change(each.outcome); };
    for (int i = 0; i < trials; ++i) {
      const comparison found{world.draw(random)};
      const auto count = [&](double& rate, bool holds) { rate += holds ? 100.0 / trials : 0; };
      count(any_alarm, changed(found.whole) || changed(found.shift) ||
                           std::ranges::any_of(found.self, changed) ||
                           std::ranges::any_of(found.inclusive, changed));
      count(whole_slower, found.whole.outcome == verdict::slower);
      count(first_slower, found.self[0].outcome == verdict::slower);
      count(others_changed, std::any_of(found.self.begin() + 1, found.self.end(), changed));
      const interval range = found.self[0].change.value().range();
      const double truth = 100 * (world.slowdown - 1);
      count(first_covered, range.low <= truth && truth <= range.high);
    }
  }
};

/// One function for each list of counts, whose first half is the base.
cost_table table_of(const std::vector<std::vector<std::uint64_t>>& functions) {
  cost_table table{functions[0].size() / 2, run_tallies(functions[0].size()), {}};
  for (const auto& counts : functions) {
    run_tallies& own = table.rows.emplace_back().self;
    for (const std::uint64_t count : counts) {
      own.push_back({count, count, double(count)});
      table.totals[own.size() - 1] += own.back();
    }
  }
  return table;
}

std::string verdicts_on(const std::vector<std::vector<std::uint64_t>>& functions) {
  const comparison found{table_of(functions)};
  std::string text = std::string{name_of(found.whole.outcome)} + ":";
  for (const finding& each : found.self) text.append(" ").append(name_of(each.outcome));
  return text;
}

}  // namespace

TEST_CASE("A diff raises a false alarm in at most 5% of comparisons") {
  const auto [world, trials] = GENERATE(table<scenario, int>({
      {{}, 400},
      {{.common_noise = 0}, 300},
      {{.common_noise = 0, .own_noise = 0.1}, 300},
      {{.own_noise = 0.1}, 300},
      {{.functions = 2, .own_noise = 0.1}, 300},
      {{.functions = 200}, 60},
      {{.base_runs = 2, .new_runs = 2, .own_noise = 0.1}, 300},
      {{.base_runs = 1, .own_noise = 0.1}, 300},
      {{.base_runs = 1, .new_runs = 1, .common_noise = 0}, 300},
      {{.new_rate = 0.1}, 300},
  }));
  const rates seen{world, trials};
  CAPTURE(world.functions, world.base_runs, world.common_noise, world.own_noise, world.new_rate);
  CHECK(seen.any_alarm <= 5);
}

TEST_CASE("A diff finds a 20% slowdown of a 30% function, and blames no other") {
  const auto [world, trials] = GENERATE(table<scenario, int>({
      {{.slowdown = 1.2}, 200},
      {{.functions = 2, .slowdown = 1.2}, 200},
      {{.functions = 200, .slowdown = 1.2}, 40},
      {{.own_noise = 0.03, .slowdown = 1.2}, 200},
      {{.slowdown = 1.2, .new_rate = 4}, 200},
  }));
  const rates seen{world, trials};
  CAPTURE(world.functions, world.own_noise, world.new_rate);
  CHECK(seen.first_slower >= 90);
  CHECK(seen.others_changed <= 5);
  CHECK(seen.first_covered >= 90);
}

TEST_CASE("A shift of the whole program is no function's own") {
  const rates seen{{.shift = 1.5}, 200};
  CHECK(seen.whole_slower >= 90);
  CHECK(seen.first_slower + seen.others_changed <= 5);
}

TEST_CASE("What stood still does not look faster, however much of the program got slower") {
  CHECK(verdicts_on({{50000, 100000}, {30000, 30000}, {20000, 20000}}) == "slower: slower same same");
  CHECK(verdicts_on({{50000, 100000}, {30000, 60000}, {20000, 20000}}) == "slower: slower slower same");
  CHECK(verdicts_on({{90000, 180000}, {10000, 10000}}) == "slower: slower same");
  CHECK(verdicts_on({{50000, 25000}, {30000, 30000}, {20000, 20000}}) == "faster: faster same same");
  std::vector<std::vector<std::uint64_t>> many_small(300, {100, 130});
  many_small.insert(many_small.begin(), {70000, 70000});
  CHECK_THAT(verdicts_on(many_small), Catch::StartsWith("slower: same "));
}

TEST_CASE("A function that is all of the program is judged by its absolute cost") {
  CHECK(verdicts_on({{5000, 6000}}) == "slower: slower");
  CHECK(verdicts_on({{5000, 6000}, {30, 33}}) == "slower: slower unsure");
  CHECK(verdicts_on({{50000, 50100}}) == "same: same");
}

TEST_CASE("A function on one side only is a change if it has enough samples") {
  CHECK(verdicts_on({{50000, 50000}, {0, 200}, {200, 0}, {0, 3}}) == "same: same slower faster unsure");
  CHECK(verdicts_on({{5000, 0}, {0, 5000}}) == "same: faster slower");
}

TEST_CASE("Intervals agree with the textbook's where it has one") {
  // Sampling alone: log(1.1) ± 1.96 sqrt(1/10000 + 1/11000).
  const cost_table once = table_of({{10000, 11000}});
  const interval poisson = cost_change{once.series(once.totals), 0.05}.range();
  CHECK(poisson.low == Approx(7.06).margin(0.02));
  CHECK(poisson.high == Approx(13.02).margin(0.02));
  // Noise alone: Student's t with 4 degrees of freedom, log(1.2) ± 2.776 · 0.01 sqrt(2/3).
  const cost_table thrice = table_of({{99000000, 100000000, 101000000, 118800000, 120000000, 121200000}});
  const interval student = cost_change{thrice.series(thrice.totals), 0.05}.range();
  CHECK(student.low == Approx(17.31).margin(0.3));
  CHECK(student.high == Approx(22.75).margin(0.3));
}

TEST_CASE("Functions are matched without what a rebuild changes") {
  const auto [given, wanted] = GENERATE(table<std::string, std::string>({
      {"parse.isra.0", "parse"},
      {"parse.constprop.3.isra.0.cold", "parse"},
      {"parse.part.12", "parse"},
      {"parse.llvm.1234567890123", "parse"},
      {"f(int) [clone .constprop.0] [clone .cold]", "f(int)"},
      {"app::work::h0123456789abcdef", "app::work"},
      {"_ZN3app4work17h0123456789abcdefE", "_ZN3app4workE"},
      {"app[3c1c0f0e2a9d5b77]::work", "app::work"},
      {"Jit$$Lambda$14/0x0000000800c03000.run", "Jit$$Lambda.run"},
      {"JS:*fib /app.js:1:13", "JS:fib /app.js:1:13"},
      {"main.part", "main.part"},
      {"main.main.func1.2", "main.main.func1.2"},
      {"ns::head", "ns::head"},
      {".cold", ".cold"},
      {"42", "42"},
      {"", ""},
  }));
  CHECK(stable_name(given) == wanted);
}
