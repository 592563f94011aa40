#pragma once

#include <map>
#include <opcore/base/lookup.hpp>
#include <opcore/record/wall/short_waits.hpp>
#include <opcore/record/wall/unsampled_runs.hpp>
#include <opcore/record/wall/wake_up_delays.hpp>
#include <utility>

namespace opcore::detail {

/// Accounts for every nanosecond of each thread's life as running, runnable or blocked.
///
/// Context switches give the exact times on and off the CPU. Samples say where the running time
/// went, and whatever they leave over is accounted for without a stack. A wait passes through two
/// steps before it is emitted: `wake_up_delays` finds when the thread was woken, and `short_waits`
/// estimates a stack if it has none.
class thread_clock {
 public:
  /// The task that a thread is at this moment, if that is settled.
  using task_finder = std::function<std::optional<task_id>(std::int32_t pid, std::int32_t tid)>;

  thread_clock(std::uint64_t period, task_finder find_task, stretch_sink emit,
               bool expects_wakers = false)
      : period_{period},
        find_task_{std::move(find_task)},
        emit_{std::move(emit)},
        expects_wakers_{expects_wakers} {}

  /// For a thread that was there before the recording. `running` may also mean runnable.
  void attach(std::int32_t pid, std::int32_t tid, thread_state state, std::uint64_t time) {
    enter(pid, tid, -1, state, time);
    threads_.at(tid).has_run = false;
  }

  /// For a new thread, which begins by waiting for a CPU.
  void fork(std::int32_t pid, std::int32_t tid, std::uint64_t time) {
    exit(tid, time);
    enter(pid, tid, -1, thread_state::runnable, time);
    threads_.at(tid).delays.start_from_zero();
  }

  /// From `time` on, the thread is in `state`. One that was not known begins its life.
  void enter(std::int32_t pid, std::int32_t tid, std::int32_t cpu, thread_state state,
             std::uint64_t time) {
    const auto [entry, is_new] = threads_.try_emplace(tid);
    thread& own = entry->second;
    if (own.may_be_runnable() && state == thread_state::running)
      own.now.state = thread_state::runnable;
    if (!is_new && own.now.state != thread_state::running)
      own.delays.note_end_of_wait(own.now.state, own.entered, time);
    if (own.now.state == thread_state::blocked) own.now.waker = own.take_waker(late_wakers_);
    if (!is_new) settle(own, time);
    if (!own.has_run && own.now.state == thread_state::blocked)
      own.first_wait = {std::min(own.entered, time), time};
    // The stack is sampled just before the switch that it explains.
    const auto stack = state == thread_state::running ? std::nullopt : own.coming_stack;
    own.now = {.pid = pid, .tid = tid, .cpu = cpu, .state = state, .stack = stack, .start = time};
    own.coming_stack.reset();
    own.seen_awake.reset();
    own.entered = own.seen_asleep = time;
    own.has_run = true;
  }

  void note_running_sample(std::int32_t tid, std::uint64_t weight, std::uint64_t time) {
    thread* own = find_value(threads_, tid);
    if (own == nullptr) return;
    own->has_run = true;
    own->first_wait.reset();
    if (own->now.state == thread_state::running) settle(*own, time);
    own->runs.claim(weight);
  }

  /// The stack with which a running thread is about to be switched out.
  void expect_switch(std::int32_t tid, stack_id stack) {
    if (thread* own = find_value(threads_, tid)) own->coming_stack = stack;
  }

  [[nodiscard]] bool has(std::int32_t tid) const { return threads_.contains(tid); }

  /// The last to wake a thread ends its wait.
  void note_wake_up(std::int32_t tid, waker_id by, std::uint64_t time) {
    if (thread* own = find_value(threads_, tid)) own->woken = {by, time};
  }

  /// The parts of a wait that are emitted before its end get a number that stands in
  /// for its waker. This gives each such number, with the waker, once that is known.
  std::vector<std::pair<waker_id, waker_id>> take_late_wakers() {
    return std::exchange(late_wakers_, {});
  }

  /// Whether the thread has been blocked ever since `time`, and its stack is not yet known.
  [[nodiscard]] bool awaits_stack(std::int32_t tid, std::uint64_t time) const {
    const thread* own = find_value(threads_, tid);
    return own != nullptr && own->is_blocked_since(time) && !own->now.stack;
  }

  void set_stack(std::int32_t tid, stack_id stack) { threads_.at(tid).now.stack = stack; }

  /// The state in which the scheduler had the thread at some moment of `read`.
  void note_state(std::int32_t tid, thread_state state, time_span read) {
    thread* own = find_value(threads_, tid);
    if (own == nullptr || !own->is_blocked_since(read.from) || own->seen_awake) return;
    if (state == thread_state::blocked) {
      own->seen_asleep = read.from;
    } else {
      own->seen_awake = read.until;
    }
  }

  /// How long the thread had waited for a CPU in all its life, at some moment of `read`.
  void note_run_delay(std::int32_t tid, std::uint64_t total, time_span read) {
    if (thread* own = find_value(threads_, tid))
      own->delays.measure(total, read, to_short_waits(*own));
  }

  void exit(std::int32_t tid, std::uint64_t time) {
    auto gone = threads_.extract(tid);
    if (!gone) return;
    ++ended_threads_;
    thread& own = gone.mapped();
    if (own.now.state == thread_state::blocked) own.now.waker = own.take_waker(late_wakers_);
    if (own.first_wait)
      woken_to_exit_.emplace_back(find_task_(own.now.pid, tid).value_or(task_id::unknown),
                                  *own.first_wait);
    settle(own, time);
    release_waits(own, ~std::uint64_t{0});
    emit_unsampled(own, 0);
  }

  void exit_process(std::int32_t pid, std::uint64_t time) {
    for (auto next = threads_.begin(); next != threads_.end();)
      if (const stretch own = (next++)->second.now; own.pid == pid) exit(own.tid, time);
  }

  /// Emits what is certain up to `time`, so that a wait that never ends is recorded as well.
  void advance(std::uint64_t time) {
    const std::uint64_t overdue = excess(time, patience);
    for (auto& [tid, own] : threads_) {
      if (own.now.state == thread_state::blocked) {
        // Since it was last seen asleep, it may have been waiting for a CPU.
        const std::uint64_t asleep_until =
            own.seen_awake ? own.seen_asleep : std::max(own.seen_asleep, overdue);
        const bool may_get_stack = !own.now.stack && own.entered > overdue;
        if (asleep_until > own.entered + short_waits::longest && !may_get_stack) {
          if (expects_wakers_ && own.now.waker == waker_id::unknown)
            own.now.waker = waker_id(next_stand_in_--);
          if (const auto past = take_wait(own, asleep_until)) emit(own, *past);
        }
      } else {
        settle(own, own.may_be_runnable() ? overdue : time);
      }
      release_waits(own, overdue);
    }
  }

  /// Ends every thread's life. Returns those that were blocked from the first moment to the last,
  /// or were woken only to exit as the program ended. Returns none if that is true of all threads:
  /// a program that hangs has no idle ones.
  std::vector<task_id> finish(std::uint64_t time) {
    constexpr std::uint64_t longest_shutdown = 100'000'000;
    std::vector<task_id> idle;
    for (const auto& [who, wait] : woken_to_exit_)
      if (time < wait.until + std::min(longest_shutdown, (wait.until - wait.from) / 10))
        idle.push_back(who);
    while (!threads_.empty()) {
      const thread& own = threads_.begin()->second;
      if (!own.has_run && own.now.state == thread_state::blocked && !own.seen_awake)
        idle.push_back(find_task_(own.now.pid, own.now.tid).value_or(task_id::unknown));
      exit(own.now.tid, time);
    }
    return idle.size() < ended_threads_ ? idle : std::vector<task_id>{};
  }

 private:
  /// For how many nanoseconds a stretch is held back in the hope of learning more about it.
  static constexpr std::uint64_t patience = 2'000'000'000;

  struct thread {
    stretch now;
    std::uint64_t entered = 0;
    bool has_run = true;  ///< False from attaching until its first switch or sample.
    /// The wait that it was in at attaching, once that has ended and until its first sample.
    std::optional<time_span> first_wait;
    std::optional<stack_id> coming_stack;
    // While it is blocked by its switch records: when it was last seen asleep, and first seen
    // awake.
    std::uint64_t seen_asleep = 0;
    std::optional<std::uint64_t> seen_awake;
    unsampled_runs runs;
    wake_up_delays delays;
    short_waits waits;
    std::uint64_t uncounted = 0;
    std::pair<waker_id, std::uint64_t> woken{};  ///< By whom it last was, and when.

    /// For the wait that is ending.
    waker_id take_waker(std::vector<std::pair<waker_id, waker_id>>& late) {
      // A thread that is on its way to sleep can be woken just before its switch is recorded.
      constexpr std::uint64_t longest_switch = 100'000;
      const auto [by, time] = std::exchange(woken, {});
      if (time + longest_switch < entered) return waker_id::unknown;
      if (now.waker != waker_id::unknown) late.emplace_back(now.waker, by);
      return by;
    }

    [[nodiscard]] bool may_be_runnable() const {
      return !has_run && now.state == thread_state::running;
    }
    [[nodiscard]] bool is_blocked_since(std::uint64_t time) const {
      return now.state == thread_state::blocked && entered <= time;
    }
  };

  stretch_sink to_output(thread& own) {
    return [this, &own](const stretch& past) { emit(own, past); };
  }

  stretch_sink to_short_waits(thread& own) {
    return [this, &own](const stretch& past) { own.waits.add(past, to_output(own)); };
  }

  /// Accounts for the thread's present state up to `time`, where a blocked thread's wait ends.
  void settle(thread& own, std::uint64_t time) {
    if (own.now.state == thread_state::running) {
      if (time <= own.now.start) return;
      own.runs.add({std::exchange(own.now.start, time), time});
      // A timer on each CPU may be close to firing, and will then claim a whole period.
      return emit_unsampled(own, 8 * period_);
    }
    auto past = take_wait(own, time);
    if (!past) return;
    if (past->state == thread_state::runnable) return emit(own, *past);
    past->task = find_task_(past->pid, past->tid);
    past->wake_up_delay = std::min(past->length, excess(time, own.seen_awake.value_or(time)));
    own.delays.add(*past, to_short_waits(own));
  }

  /// The part of the present wait that has not been accounted for, up to `time`.
  static std::optional<stretch> take_wait(thread& own, std::uint64_t time) {
    if (time <= own.now.start) return std::nullopt;
    stretch past = own.now;
    past.is_continued = past.start != own.entered;
    past.length = time - std::exchange(own.now.start, time);
    // The timer also runs through part of each switch. What samples have claimed of the time
    // between the two records must not count twice.
    past.length -= own.runs.repay(past.length);
    return past.length != 0 ? std::optional{past} : std::nullopt;
  }

  /// Stops hoping to learn more of the waits that ended before `time`.
  void release_waits(thread& own, std::uint64_t time) {
    own.delays.give_up(time, to_short_waits(own));
    own.waits.release(time, to_output(own));
  }

  void emit_unsampled(thread& own, std::uint64_t kept) {
    while (const auto run = own.runs.take_oldest(kept))
      emit(own, {.pid = own.now.pid,
                 .tid = own.now.tid,
                 .cpu = own.now.cpu,
                 .state = thread_state::running,
                 .start = run->from,
                 .length = run->until - run->from});
  }

  /// The end of a wait, after the wake-up, is emitted as a runnable stretch with the same stack.
  void emit(thread& own, const stretch& past) {
    stretch first = past;
    first.length -= past.wake_up_delay;
    stretch queued = past;
    queued.state = thread_state::runnable;
    queued.waker = waker_id::unknown;
    queued.start += first.length;
    queued.length = past.wake_up_delay;
    for (stretch* part : {&first, &queued}) {
      if (part->length == 0) continue;
      own.uncounted += part->length;
      part->count = own.uncounted / period_;
      own.uncounted %= period_;
      emit_(*part);
    }
  }

  std::uint64_t period_;
  task_finder find_task_;
  stretch_sink emit_;
  bool expects_wakers_;
  std::map<std::int32_t, thread> threads_;
  std::vector<std::pair<task_id, time_span>> woken_to_exit_;  // Each with its `first_wait`.
  std::size_t ended_threads_ = 0;
  std::uint32_t next_stand_in_ = ~std::uint32_t{0};  // Far from the numbers of real wakers.
  std::vector<std::pair<waker_id, waker_id>> late_wakers_;
};

}  // namespace opcore::detail
