#include <opcore/reports/detail/diff/comparison.hpp>
#include <opcore/reports/detail/diff/stable_names.hpp>

#include "support.hpp"

namespace diff_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

/// One function for each list of counts, whose first half is the base.
cost_table table_of(const std::vector<std::vector<std::uint64_t>>& functions) {
  const std::size_t runs = functions[0].size();
  cost_table table{runs / 2, runs / 2};
  for (std::uint32_t row = 0; row < functions.size(); ++row) {
    table.add_row("");
    for (std::size_t run = 0; run < runs; ++run) {
      const std::uint64_t count = functions[row][run];
      table.add(run, {row}, {count, count, double(count)});
    }
  }
  return table;
}

/// Each function has a count for the base and one for the new side, in five equal runs of each.
std::string verdicts_on(std::vector<std::vector<std::uint64_t>> functions) {
  for (auto& counts : functions) {
    const std::uint64_t base = counts.front();
    const std::uint64_t now = counts.back();
    counts.assign(5, base);
    counts.resize(10, now);
  }
  const comparison found{table_of(functions)};
  std::string text = std::string{name_of(found.whole.outcome)} + ":";
  for (const finding& each : found.self) text.append(" ").append(name_of(each.outcome));
  return text;
}

}  // namespace

TEST_CASE("What stood still does not look faster, however much of the program got slower") {
  CHECK(verdicts_on({{50000, 100000}, {30000, 30000}, {20000, 20000}}) ==
        "slower: slower same same");
  CHECK(verdicts_on({{50000, 100000}, {30000, 60000}, {20000, 20000}}) ==
        "slower: slower slower same");
  CHECK(verdicts_on({{90000, 180000}, {10000, 10000}}) == "slower: slower same");
  CHECK(verdicts_on({{50000, 25000}, {30000, 30000}, {20000, 20000}}) ==
        "faster: faster same same");
  std::vector<std::vector<std::uint64_t>> many_small(300, {100, 130});
  many_small.insert(many_small.begin(), {70000, 70000});
  CHECK_THAT(verdicts_on(many_small), Catch::Matchers::StartsWith("slower: same "));
}

TEST_CASE("A function that is all of the program is judged by its absolute cost") {
  CHECK(verdicts_on({{5000, 6000}}) == "slower: slower");
  CHECK(verdicts_on({{5000, 6000}, {30, 33}}) == "slower: slower unsure");
  CHECK(verdicts_on({{50000, 50010}}) == "same: same");
}

TEST_CASE("A function on one side only is a change if it has enough samples") {
  CHECK(verdicts_on({{50000, 50000}, {0, 200}, {200, 0}, {0, 1}}) ==
        "same: same slower faster unsure");
  CHECK(verdicts_on({{5000, 0}, {0, 5000}}) == "same: faster slower");
}

TEST_CASE("Intervals agree with the textbook's where it has one") {
  // Sampling alone: log(1.1) ± 1.96 sqrt(1/10000 + 1/11000).
  const cost_table once = table_of({{10000, 11000}});
  noise_belief none{};
  none[poisson_level] = 1;
  const interval poisson = cost_change{once.series(once.totals), none, 0.05}.range();
  CHECK(poisson.low == Approx(7.06).margin(0.02));
  CHECK(poisson.high == Approx(13.02).margin(0.02));
  // Noise alone: Student's t with 4 degrees of freedom, log(1.2) ± 2.776 · 0.01 sqrt(2/3).
  const cost_table thrice =
      table_of({{99000000, 100000000, 101000000, 118800000, 120000000, 121200000}});
  const interval student = cost_change{thrice.series(thrice.totals), 0.05}.range();
  CHECK(student.low == Approx(17.31).margin(0.3));
  CHECK(student.high == Approx(22.75).margin(0.3));
}

TEST_CASE("Functions are matched without what a rebuild changes") {
  const auto [given, wanted] = GENERATE(Catch::Generators::table<std::string, std::string>({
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
      {"JS:o+'fib /app.js:1:13", "JS:fib /app.js:1:13"},
      {"Eval:~ /app.js:1:1", "Eval: /app.js:1:1"},
      {"Script:^ /app.js:1:1", "Script: /app.js:1:1"},
      {"InterpretedFunction:~fib /app.js:1:13", "InterpretedFunction:fib /app.js:1:13"},
      {"RegExp:*a", "RegExp:*a"},
      {"f()::{lambda()#1}::operator()() const at a.cpp:12:3",
       "f()::{lambda()#1}::operator()() const"},
      {"look at 42", "look at 42"},
      {"main.part", "main.part"},
      {"main.main.func1.2", "main.main.func1.2"},
      {"ns::head", "ns::head"},
      {".cold", ".cold"},
      {"42", "42"},
      {"", ""},
  }));
  CHECK(stable_name(given) == wanted);
}

}  // namespace diff_test
