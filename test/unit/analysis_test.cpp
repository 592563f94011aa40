#include <random>

#include "two_programs.hpp"

namespace analysis_test {

using namespace in_memory;

static_assert(SampleSource<memory_source> && SymbolTable<hundreds> && LineTable<hundreds>);
static_assert(AggregationPolicy<decltype(per_thread & by::symbol)> && !AggregationPolicy<int>);

TEST_CASE_METHOD(two_programs, "OProfile's separation modes are policies") {
  CHECK(rows(per_process) == strings{"1  /editor 70", "3  /shell 30"});
  CHECK(rows(per_thread) == strings{"1  1 40", "1  2 30", "3  3 30"});
  CHECK(rows(per_cpu) == strings{"0 50", "1 50"});
  CHECK(rows(per_library) ==
        strings{"/editor  /lib 40", "[kernel]  [kernel] 40", "/shell  /lib 20"});
  CHECK(rows(per_kernel) == strings{"/editor  /lib 40", "/editor  [kernel] 30", "/shell  /lib 20",
                                    "/shell  [kernel] 10"});
}

TEST_CASE_METHOD(two_programs, "Keys chosen at run time give the rows of static ones") {
  CHECK(rows(by::keys("comm,cpu,symbol")) == rows(by::comm & by::cpu & by::symbol));
  CHECK_THROWS_AS(by::keys("pid,pid"), error);
}

TEST_CASE_METHOD(two_programs, "Callers and inlined frames") {
  CHECK(rows(by::caller_of("f2")) == strings{" 40", "f0 40", "f4 20"});
  CHECK(rows(by::symbol) == strings{"f2 60", "f3 40"});
  CHECK(rows(by::symbol & by::caller, inlined_frames::shown) ==
        strings{"helper  f2 40", "f3  f1 30", "f2  f2 20", "f3  f4 10"});
  CHECK(rows(by::file & by::line) == strings{"main.c  21 60", "helper.h  3 40"});
}

TEST_CASE_METHOD(two_programs, "Samples are a range that pipelines filter") {
  auto chosen =
      samples(source, table) | ranges::views::filter(where("comm=s*")) |
      ranges::views::filter([](const sample_view& each) { return each.stack_contains("f2"); });
  CHECK(describe(aggregate(chosen, by::image)) == strings{"/lib 100"});
}

TEST_CASE_METHOD(two_programs, "A table is asked once for each distinct frame") {
  for (int i = 0; i < 100; ++i) add({1, 1, "ed", editor}, 0, {{library, {205}}}, 1);
  rows(by::symbol);
  CHECK(table.lookups == 3);
}

TEST_CASE_METHOD(two_programs, "Events are never added up, and top counts for each") {
  source.add({.stack = names.add(stack_id::empty, {shell, {0}}),
              .event = names.add(event{.name = "faults"}),
              .weight = 5});
  CHECK(describe(aggregate(samples(source, table), by::symbol).top(1)) ==
        strings{"f2 60", "f0 100"});
}

TEST_CASE("The 95% interval holds the true share that often, also with unequal periods") {
  const std::uint64_t longest_period = GENERATE(1, 1000);
  constexpr int trials = 2000;
  std::mt19937 dice{7};
  int hits = 0;
  for (int trial = 0; trial < trials; ++trial) {
    tally part;
    tally whole;
    for (int i = 0; i < 300; ++i) {
      const tally one = detail::tally_of({.weight = 1 + dice() % longest_period});
      whole += one;
      if (dice() % 10 < 3) part += one;
    }
    const interval range = part.confidence_in(whole);
    hits += range.low <= 30 && 30 <= range.high ? 1 : 0;
  }
  CHECK(hits == Approx(0.95 * trials).margin(4 * std::sqrt(0.95 * 0.05 * trials)));
}

TEST_CASE("A policy with slices of time splits a wait across them") {
  memory_source source;
  hundreds table;
  const event_id wall = source.catalog().add(event{.name = "wall-clock"});
  source.add({.event = wall, .time = 500, .count = 2, .weight = 2000, .lasts = true});
  std::vector<std::uint64_t> weights;
  for (const row& each :
       aggregate(samples(source, table), by::comm & by::time(std::chrono::microseconds{1})))
    weights.push_back(each.amount.weight);
  CHECK(weights == std::vector<std::uint64_t>{1000, 500, 500});
}

}  // namespace analysis_test
