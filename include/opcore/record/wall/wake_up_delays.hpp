#pragma once

#include <algorithm>
#include <opcore/base/duration.hpp>
#include <opcore/record/wall/stretch.hpp>
#include <vector>

namespace opcore::detail {

/// Finds how much of one thread's waits came after the wake-up, and was spent waiting for a CPU.
///
/// No switch record marks a wake-up. But the scheduler adds up each thread's time on a run queue,
/// whenever the thread gets a CPU. What that total has grown by between two readings, less the
/// preemptions, belongs to the waits that ended in between. They are held here until then.
class wake_up_delays {
 public:
  /// A new thread's total is known without a reading.
  void start_from_zero() { total_ = 0; }

  /// The thread has got a CPU at `time`, and had been in `state` since `since`.
  void note_end_of_wait(thread_state state, std::uint64_t since, std::uint64_t time) {
    last_wait_ = {std::min(since, time), time};
    if (state == thread_state::runnable) explained_ += time - last_wait_.from;
  }

  /// Takes a blocked stretch that has ended. Its `wake_up_delay` is the least that it can be.
  void add(const stretch& wait, const stretch_sink& pass_on) {
    constexpr std::size_t most_held = 65536;
    explained_ += wait.wake_up_delay;
    held_.push_back(wait);
    if (held_.size() == most_held) give_up(~std::uint64_t{0}, pass_on);
  }

  /// `total` was read at some moment of `read`. Every switch up to its end has been noted.
  void measure(std::uint64_t total, time_span read, const stretch_sink& pass_on) {
    // It may or may not include a wait that ended meanwhile. The next reading will.
    constexpr std::uint64_t negligible = 100'000;
    if (last_wait_.until >= read.from &&
        read.until > std::min(read.from, last_wait_.from) + negligible)
      return;
    if (total_ && total > *total_ + explained_) {
      // A thread that moves to another CPU's queue is credited before its wait has ended.
      const std::uint64_t left_over = share_out(total - *total_ - explained_);
      total -= std::min(left_over, excess(read.until, last_wait_.until));
    }
    release(pass_on);
    total_ = total;
  }

  /// Passes all waits on as they are, if no reading has come for one that ended before `time`.
  void give_up(std::uint64_t time, const stretch_sink& pass_on) {
    if (held_.empty() || held_.front().end() >= time) return;
    release(pass_on);
    total_.reset();
  }

 private:
  /// Gives each wait an equal part, as far as it is long enough. Returns what none had room for.
  std::uint64_t share_out(std::uint64_t delay) {
    std::vector<stretch*> shortest_first;
    shortest_first.reserve(held_.size());
    for (stretch& each : held_) shortest_first.push_back(&each);
    std::ranges::sort(shortest_first, {}, &stretch::time_asleep);
    std::size_t remaining = shortest_first.size();
    for (stretch* each : shortest_first) {
      const std::uint64_t part = std::min(each->time_asleep(), delay / remaining--);
      each->wake_up_delay += part;
      delay -= part;
    }
    return delay;
  }

  void release(const stretch_sink& pass_on) {
    for (const stretch& each : held_) pass_on(each);
    held_.clear();
    explained_ = 0;
  }

  std::optional<std::uint64_t> total_;  // At the last reading.
  std::uint64_t explained_ = 0;         // The part of its growth since that is accounted for.
  time_span last_wait_;
  std::vector<stretch> held_;
};

}  // namespace opcore::detail
