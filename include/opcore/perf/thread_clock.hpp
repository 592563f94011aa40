#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <opcore/model/sample.hpp>
#include <optional>
#include <utility>

namespace opcore::detail {

/// Accounts for every nanosecond of each thread's life as running, runnable or blocked.
///
/// Context switches give the exact times. Samples say where the running time went, and whatever
/// they leave over is accounted for without a stack.
class thread_clock {
 public:
  /// Time that a thread spent in one way.
  struct stretch {
    std::int32_t pid = 0;
    std::int32_t tid = 0;
    std::int32_t cpu = -1;
    thread_state state{};
    std::optional<stack_id> stack{};
    std::uint64_t start = 0;
    std::uint64_t length = 0;
    /// How many samples that time is worth. What is left over goes to the thread's next stretch.
    std::uint64_t count = 0;
  };

  thread_clock(std::uint64_t period, std::function<void(const stretch&)> emit)
      : period_{period}, emit_{std::move(emit)} {}

  /// From `time` on, the thread is in `state`. One that was not known begins its life.
  void enter(std::int32_t pid, std::int32_t tid, std::int32_t cpu, thread_state state,
             std::uint64_t time) {
    const auto [entry, is_new] = threads_.try_emplace(tid);
    thread& own = entry->second;
    if (!is_new) settle(own, time);
    // The stack is sampled just before the switch that it explains.
    const auto stack = state == thread_state::running ? std::nullopt : own.coming_stack;
    own.now = {pid, tid, cpu, state, stack, time};
    own.coming_stack.reset();
    own.entered = time;
  }

  void note_running_sample(std::int32_t tid, std::uint64_t weight) {
    if (const auto found = threads_.find(tid); found != threads_.end())
      found->second.unsampled -= static_cast<std::int64_t>(weight);
  }

  /// The stack with which a running thread is about to be switched out.
  void expect_switch(std::int32_t tid, stack_id stack) {
    if (const auto found = threads_.find(tid); found != threads_.end())
      found->second.coming_stack = stack;
  }

  /// Whether the thread has been blocked ever since `time`, and its stack is not yet known.
  [[nodiscard]] bool awaits_stack(std::int32_t tid, std::uint64_t time) const {
    const auto found = threads_.find(tid);
    return found != threads_.end() && found->second.now.state == thread_state::blocked &&
           found->second.entered <= time && !found->second.now.stack;
  }

  void set_stack(std::int32_t tid, stack_id stack) { threads_.at(tid).now.stack = stack; }

  void exit(std::int32_t tid, std::uint64_t time) {
    if (auto gone = threads_.extract(tid)) {
      settle(gone.mapped(), time);
      emit_unsampled(gone.mapped(), time, 0);
    }
  }

  void exit_process(std::int32_t pid, std::uint64_t time) {
    for (auto next = threads_.begin(); next != threads_.end();)
      if (const stretch own = (next++)->second.now; own.pid == pid) exit(own.tid, time);
  }

  /// Emits what is certain up to `time`, so that a wait that never ends is recorded as well.
  void advance(std::uint64_t time) {
    constexpr std::uint64_t patience = 200'000'000;
    for (auto& [tid, own] : threads_) {
      if (awaits_stack(tid, time) && time - own.entered < patience) continue;
      settle(own, time);
      // A timer on each CPU may be close to firing, and will then claim a whole period.
      emit_unsampled(own, time, 8 * period_);
    }
  }

  void finish(std::uint64_t time) {
    while (!threads_.empty()) exit(threads_.begin()->first, time);
  }

 private:
  struct thread {
    stretch now;
    std::uint64_t entered = 0;
    std::optional<stack_id> coming_stack;
    std::int64_t unsampled = 0;
    std::uint64_t uncounted = 0;
  };

  void settle(thread& own, std::uint64_t time) {
    if (time <= own.now.start) return;
    stretch past = own.now;
    past.length = time - std::exchange(own.now.start, time);
    if (past.state == thread_state::running) {
      own.unsampled += static_cast<std::int64_t>(past.length);
      return;
    }
    // The timer also runs through part of each switch. What samples have claimed of the time
    // between the two records must not count twice.
    const std::int64_t claimed =
        std::clamp<std::int64_t>(-own.unsampled, 0, static_cast<std::int64_t>(past.length));
    own.unsampled += claimed;
    past.length -= static_cast<std::uint64_t>(claimed);
    if (past.length != 0) emit(own, past);
  }

  void emit_unsampled(thread& own, std::uint64_t time, std::uint64_t kept) {
    if (own.unsampled <= static_cast<std::int64_t>(kept)) return;
    const auto length = static_cast<std::uint64_t>(own.unsampled) - kept;
    own.unsampled = static_cast<std::int64_t>(kept);
    emit(own, {own.now.pid, own.now.tid, own.now.cpu, thread_state::running, std::nullopt,
               time - length, length});
  }

  void emit(thread& own, stretch past) {
    own.uncounted += past.length;
    past.count = own.uncounted / period_;
    own.uncounted %= period_;
    emit_(past);
  }

  std::uint64_t period_;
  std::function<void(const stretch&)> emit_;
  std::map<std::int32_t, thread> threads_;
};

}  // namespace opcore::detail
