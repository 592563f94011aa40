#include <opcore/analysis/detail/time_slices.hpp>
#include <opcore/record/wall/thread_clock.hpp>

#include "support.hpp"

namespace wall_test {

using namespace opcore;
using namespace opcore::detail;

namespace {

constexpr std::uint64_t ms = 1'000'000;
constexpr std::int32_t tid = 7;

/// One thread, which is created at time 0 and runs at once. It is sampled every millisecond.
struct scene {
  scene() {
    clock.fork(tid, tid, 0);
    enter(thread_state::running, 0);
  }

  void enter(thread_state state, std::uint64_t time) { clock.enter(tid, tid, 0, state, time); }

  void wait(time_span off_cpu, std::optional<stack_id> stack = {}) {
    enter(thread_state::blocked, off_cpu.from);
    if (stack) clock.set_stack(tid, *stack);
    enter(thread_state::running, off_cpu.until);
  }

  template <class Test>
  [[nodiscard]] std::uint64_t time_that(Test test) const {
    std::uint64_t sum = 0;
    for (const stretch& each : emitted) sum += test(each) ? each.length : 0;
    return sum;
  }

  [[nodiscard]] std::uint64_t time_in(thread_state state) const {
    return time_that([&](const stretch& each) { return each.state == state; });
  }

  std::vector<stretch> emitted;
  thread_clock clock{ms, [](std::int32_t /*pid*/, std::int32_t id) { return task_id(id); },
                     [this](const stretch& past) { emitted.push_back(past); }};
};

}  // namespace

TEST_CASE("Run-queue time that no preemption explains is the end of a wait") {
  scene run;
  run.enter(thread_state::runnable, 1 * ms);
  run.enter(thread_state::running, 6 * ms);
  run.wait({10 * ms, 30 * ms}, stack_id{5});
  run.clock.note_run_delay(tid, (5 + 17) * ms, {31 * ms, 31 * ms});
  run.clock.finish(32 * ms);
  CHECK(run.time_in(thread_state::blocked) == 3 * ms);
  CHECK(run.time_in(thread_state::runnable) == 22 * ms);
  CHECK(run.time_in(thread_state::running) == 7 * ms);
  CHECK(run.time_that([](const stretch& each) {
    return each.state == thread_state::runnable && each.stack == stack_id{5} &&
           each.start == 13 * ms;
  }) == 17 * ms);
}

TEST_CASE("Waits between two readings share the delay, and none gets more than its length") {
  scene run;
  run.wait({1 * ms, 2 * ms}, stack_id{1});
  run.wait({3 * ms, 23 * ms}, stack_id{2});
  run.clock.note_run_delay(tid, 9 * ms, {24 * ms, 24 * ms});
  run.clock.finish(25 * ms);
  CHECK(run.time_in(thread_state::runnable) == 9 * ms);
  CHECK(run.time_that([](const stretch& each) { return each.stack == stack_id{1}; }) == ms);
}

TEST_CASE("A reading during which a wait ended is left to the next one") {
  scene run;
  run.wait({1 * ms, 21 * ms});
  run.clock.note_run_delay(tid, 0, {20 * ms, 22 * ms});
  run.clock.note_run_delay(tid, 15 * ms, {24 * ms, 24 * ms});
  run.clock.finish(25 * ms);
  CHECK(run.time_in(thread_state::runnable) == 15 * ms);
}

TEST_CASE("A thread that was seen awake is runnable from then on, even if it never runs again") {
  scene run;
  run.enter(thread_state::blocked, 0);
  run.clock.set_stack(tid, stack_id{1});
  run.clock.note_state(tid, thread_state::blocked, {400 * ms, 400 * ms});
  run.clock.note_state(tid, thread_state::runnable, {450 * ms, 450 * ms});
  run.clock.advance(5000 * ms);
  CHECK(run.time_in(thread_state::blocked) == 400 * ms);
  run.clock.finish(6000 * ms);
  CHECK(run.time_in(thread_state::blocked) == 450 * ms);
  CHECK(run.time_in(thread_state::runnable) == 5550 * ms);
}

TEST_CASE("A missed wait takes the stack of a caught one of its own length, or none") {
  scene run;
  for (std::uint64_t round = 0; round < 100; ++round) {
    const std::uint64_t start = round * 4 * ms;
    run.wait({start, start + ms / 2}, round % 10 == 9 ? std::optional{stack_id{1}} : std::nullopt);
    run.wait({start + ms, start + 3 * ms}, stack_id{2});
    run.wait({start + 3 * ms + 1000, start + 3 * ms + 2000});
  }
  run.clock.finish(400 * ms);
  const auto time_under = [&](std::optional<stack_id> stack) {
    return run.time_that([&](const stretch& each) {
      return each.state == thread_state::blocked && each.stack == stack;
    });
  };
  CHECK(time_under(stack_id{1}) == 50 * ms);
  CHECK(time_under(stack_id{2}) == 200 * ms);
  CHECK(time_under(std::nullopt) == 100'000);
  CHECK(run.time_that([](const stretch& each) { return each.is_estimate; }) == 45 * ms);
}

TEST_CASE("Running time that no sample claims stays where it was spent") {
  scene run;
  run.wait({100 * ms, 400 * ms});
  run.clock.note_running_sample(tid, ms, 401 * ms);
  run.clock.finish(401 * ms);
  CHECK(run.time_in(thread_state::running) == 100 * ms);
  for (const stretch& each : run.emitted)
    CHECK((each.state != thread_state::running || each.end() <= 100 * ms));
}

TEST_CASE("A thread is idle if it never ran while another did") {
  scene run;
  run.clock.attach(tid, 8, thread_state::blocked, 0);
  run.clock.attach(tid, 9, thread_state::blocked, 0);
  run.clock.enter(tid, 9, 0, thread_state::running, ms);
  run.clock.exit(9, ms);
  run.clock.attach(tid, 10, thread_state::blocked, 0);
  run.clock.enter(tid, 10, 0, thread_state::running, 99 * ms);
  run.clock.exit(10, 99 * ms);
  CHECK(run.clock.finish(100 * ms) == std::vector{task_id{10}, task_id{8}});

  thread_clock hung{ms, [](auto /*pid*/, auto id) { return task_id(id); }, [](const stretch&) {}};
  hung.attach(tid, tid, thread_state::blocked, 0);
  CHECK(hung.finish(ms).empty());
}

TEST_CASE("The parts of a wait fill the slices that it spans, and add up to it") {
  const sample wait{.time = 250, .count = 7, .weight = 1000, .lasts = true};
  std::vector<std::array<std::uint64_t, 3>> parts;
  time_slices{500, 100}.for_each_part(wait, [&](const sample& part) {
    parts.push_back({part.time, part.weight, part.count});
  });
  CHECK(parts == decltype(parts){{250, 150, 1}, {400, 500, 3}, {900, 350, 3}});
  CHECK_FALSE(time_slices{500}.cuts({.time = 250, .weight = 1000}));
  CHECK_THROWS_AS(time_slices{1}.for_each_part({.weight = 1000 * ms, .lasts = true}, [](auto&) {}),
                  error);
}

}  // namespace wall_test
