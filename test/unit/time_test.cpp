#include <opcore/perf/running_times.hpp>
#include <opcore/record/cpu_time/ledger.hpp>
#include <opcore/record/events/multiplexing.hpp>

#include "support.hpp"

namespace time_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

constexpr std::uint64_t ms = 1'000'000;
using by_cause = std::map<std::pair<std::size_t, unsampled_cause>, std::uint64_t>;

by_cause sums(const std::vector<cpu_time_ledger::charge>& charges) {
  by_cause found;
  for (const auto& each : charges) found[{index(each.task), each.cause}] += each.time;
  return found;
}

cpu_time_snapshot::thread reading(pid_t tid, std::uint64_t used, std::uint64_t in_kernel) {
  return {.pid = tid, .tid = tid, .used = used, .in_kernel = in_kernel, .task = task_id(tid)};
}

void run_briefly(cpu_time_ledger& ledger, pid_t tid, std::uint64_t used, std::uint64_t sampled,
                 std::uint64_t cpus = 2) {
  ledger.start_thread(tid, ms);
  if (sampled != 0) ledger.add_sample(tid, task_id(tid), sampled);
  ledger.note_exit(tid, task_id(tid), ms + used);
  for (std::uint64_t i = 0; i < cpus; ++i) ledger.note_time_on_cpu(tid, used / cpus);
}

}  // namespace

TEST_CASE("Only what was used during the recording is charged, and each part once") {
  cpu_time_ledger ledger{{.period = ms, .cpus = 2, .hides_kernel = true},
                         {.threads = {reading(1, 9000 * ms, 5000 * ms)}}};
  ledger.add_sample(1, task_id(1), 100 * ms);
  CHECK(sums(ledger.settle({.time = 500 * ms, .threads = {reading(1, 9500 * ms, 5400 * ms)}})) ==
        by_cause{{{1, unsampled_cause::kernel}, 400 * ms}});
  ledger.add_sample(1, task_id(1), 499 * ms);
  CHECK(sums(ledger.close({.time = 1000 * ms, .threads = {reading(1, 10000 * ms, 5400 * ms)}})) ==
        by_cause{{{1, unsampled_cause::too_short}, ms}});
}

TEST_CASE("A thread that visits 64 CPUs without a sample was too short, not in the kernel") {
  cpu_time_ledger ledger{{.period = ms, .cpus = 64, .hides_kernel = true}, {}};
  run_briefly(ledger, 1, 50 * ms, 0, 64);
  CHECK(sums(ledger.close({.time = 100 * ms})) ==
        by_cause{{{1, unsampled_cause::too_short}, 50 * ms}});
}

TEST_CASE("Threads that share a timer do not get more time than they used together") {
  cpu_time_ledger ledger{{.period = ms, .cpus = 2}, {}};
  run_briefly(ledger, 1, ms / 2, ms);
  CHECK(ledger.settle({.time = 10 * ms}).empty());
  run_briefly(ledger, 2, ms / 2, 0);
  CHECK(ledger.close({.time = 20 * ms}).empty());
}

TEST_CASE("What only the parent's total has goes to the exits, and mostly to the large one") {
  cpu_time_ledger ledger{{.period = ms, .cpus = 2}, {}};
  run_briefly(ledger, 1, 400 * ms, 400 * ms);
  run_briefly(ledger, 2, ms, ms);
  const by_cause found = sums(ledger.close({.time = 500 * ms, .total = 501 * ms}));
  CHECK(found.at({1, unsampled_cause::kernel}) > 99 * ms);
  CHECK(found.at({2, unsampled_cause::kernel}) < ms);
  CHECK(found.size() == 2);
}

TEST_CASE("Cycles that were not sampled are estimated from the measured rate") {
  cpu_time_ledger ledger{{.period = ms, .cpus = 2, .hides_kernel = true, .guessed_rate = 1.0},
                         {.threads = {reading(1, 0, 0)}}};
  ledger.add_sample(1, task_id(1), 15000 * ms);
  CHECK(sums(ledger.settle({.time = 9000 * ms, .threads = {reading(1, 9000 * ms, 4000 * ms)}})) ==
        by_cause{{{1, unsampled_cause::kernel}, 4000 * ms}});
  CHECK(ledger.rate() == Approx(3).epsilon(0.01));
}

TEST_CASE("The rate of cycles does not suffer from the kernel's time coming in steps of 10 ms") {
  const std::uint64_t kernel_percent = GENERATE(100, 90, 50);
  const std::uint64_t step = GENERATE(1, 7, 549) * ms;
  cpu_time_ledger ledger{{.period = ms, .cpus = 2, .hides_kernel = true, .guessed_rate = 3.0},
                         {.threads = {reading(1, 0, 0)}}};
  for (std::uint64_t used = step; used <= 1000 * ms; used += step) {
    ledger.add_sample(1, task_id(1), 3 * step * (100 - kernel_percent) / 100);
    const std::uint64_t in_kernel = used * kernel_percent / 100 / (10 * ms) * (10 * ms);
    ledger.settle({.time = used, .threads = {reading(1, used, in_kernel)}});
  }
  CHECK(ledger.rate() == Approx(3).epsilon(0.02));
}

TEST_CASE("Samples of multiplexed events are scaled by each CPU's running time of late") {
  const auto weights = [](multiplexing& turns, std::uint64_t enabled, std::uint64_t first,
                          std::uint64_t second) {
    std::array<sample, 3> samples{{{.cpu = 0, .weight = 100},
                                   {.cpu = 1, .weight = 100},
                                   {.event = event_id(1), .cpu = 0, .weight = 100}}};
    turns.scale(samples, {{{event_id{}, 0}, {0, enabled * ms, first * ms}},
                          {{event_id{}, 1}, {0, enabled * ms, second * ms}}});
    return std::array{samples[0].weight, samples[1].weight, samples[2].weight};
  };
  multiplexing turns;
  CHECK(weights(turns, 500, 500, 499) == std::array<std::uint64_t, 3>{100, 100, 100});
  CHECK(!turns.has_scaled());
  CHECK(weights(turns, 1000, 625, 749) == std::array<std::uint64_t, 3>{400, 200, 100});
  CHECK(weights(turns, 1500, 1125, 1249) == std::array<std::uint64_t, 3>{100, 100, 100});
}

TEST_CASE("A thread's time on other CPUs is not taken for multiplexing") {
  running_times counters;
  CHECK(counters.weight_of({100, 10, 10}, {.id = 1, .tid = 5}) == 100);
  CHECK(counters.weight_of({100, 20, 10}, {.id = 2, .tid = 5}) == 100);
  CHECK(counters.weight_of({200, 30, 20}, {.id = 1, .tid = 5}) == 100);
  CHECK(counters.weight_of({300, 60, 30}, {.id = 1, .tid = 5}) == 300);
}

TEST_CASE("Time that a hypervisor took is not charged to the thread that it interrupted") {
  cpu_time_ledger ledger{{.period = ms, .cpus = 2}, {}};
  run_briefly(ledger, 1, 380 * ms, 300 * ms);
  CHECK(ledger.close({.time = 500 * ms, .total = 300 * ms, .stolen = 90 * ms}).empty());
}

}  // namespace time_test
