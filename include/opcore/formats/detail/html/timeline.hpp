#pragma once

#include <opcore/reports/detail/waker_names.hpp>

namespace opcore::detail {

/// Sorts samples into threads and into ticks of time.
class timeline {
 public:
  /// The samples of one event that found one thread in one state, and have one waker.
  struct track {
    event_id event{};
    std::uint32_t thread = 0;  ///< A position in `threads()`.
    thread_state state{};
    bool lasts = false;       ///< Each covers the time from its start for as long as its weight.
    std::uint32_t waker = 0;  ///< A position in `waits()`, from 1; 0 for none.
  };

  timeline(std::span<const sample_view> samples, const catalog& catalog) {
    std::uint64_t last = 0;
    for (const heap_size& each : catalog.heap_sizes) last = std::max(last, each.time);
    for (const sample_view& each : samples) {
      const std::uint64_t length = lasts(each) ? each.amount().weight : 0;
      last = std::max({last, each.raw().time, each.raw().time + length});
    }
    if (last == 0) return;
    // A power of ten, so that round times select exactly the samples that `time:INTERVAL` does.
    constexpr std::uint64_t most_ticks = 200'000;
    for (tick_ = 1000; last / tick_ >= most_ticks;) tick_ *= 10;
    tick_count_ = last / tick_ + 1;
  }

  /// In nanoseconds; 0 if the samples have no times.
  [[nodiscard]] std::uint64_t tick() const { return tick_; }
  [[nodiscard]] std::uint64_t tick_count() const { return tick_count_; }
  [[nodiscard]] std::uint32_t tick_of(const sample_view& taken) const {
    return tick_ == 0 ? 0 : static_cast<std::uint32_t>(taken.raw().time / tick_);
  }

  /// A position in `tracks()`, which grows as it is asked.
  std::uint32_t track_of(const sample_view& taken) {
    const sample& raw = taken.raw();
    const bool is_lasting = lasts(taken);
    const std::size_t kind =
        index(raw.event) << 3U | index(raw.state) << 1U | (is_lasting ? 1U : 0U);
    const auto [position, is_new] = track_ids_.insert({pack(raw.task, kind), raw.waker});
    // The page draws an idle thread as what it is, a blocked one.
    const thread_state state = raw.state == thread_state::idle ? thread_state::blocked : raw.state;
    if (is_new)
      tracks_.push_back({raw.event, thread_of(taken.task()), state, is_lasting, waker_of(taken)});
    name_thread(tracks_[position].thread, taken);
    return position;
  }

  [[nodiscard]] const std::vector<track>& tracks() const { return tracks_; }
  [[nodiscard]] const std::vector<task>& threads() const { return threads_; }
  /// One wait for each waker.
  [[nodiscard]] const std::vector<sample_view>& waits() const { return waits_; }

 private:
  /// `operf --wall` measures waits, and the running time that no sample claims.
  static bool lasts(const sample_view& taken) {
    return taken.event().name == wall_clock_event && taken.image().path == wait_image;
  }

  std::uint32_t waker_of(const sample_view& taken) {
    if (!has_waker(taken)) return 0;
    const auto [position, is_new] = wakers_.insert(taken.raw().waker);
    if (is_new) waits_.push_back(taken);
    return position + 1;
  }

  /// Without ids, only the name tells threads apart.
  std::uint32_t thread_of(const task& sampled) {
    const task thread{sampled.pid, sampled.tid, sampled.tid > 0 ? "" : sampled.comm,
                      image_id::unknown, sampled.host};
    const auto [position, is_new] = thread_ids_.insert(thread);
    if (is_new) threads_.push_back(thread);
    return position;
  }

  /// A thread goes by the last of its names. Waits are not stored in order of time.
  void name_thread(std::uint32_t thread, const sample_view& taken) {
    named_at_.resize(threads_.size());
    if (taken.raw().time < named_at_[thread]) return;
    named_at_[thread] = taken.raw().time;
    threads_[thread].comm = taken.task().comm;
  }

  std::uint64_t tick_ = 0;
  std::uint64_t tick_count_ = 0;
  interner<std::pair<std::uint64_t, waker_id>> track_ids_;
  interner<waker_id> wakers_;
  std::vector<sample_view> waits_;
  std::vector<track> tracks_;
  ordered_interner<task> thread_ids_;
  std::vector<task> threads_;
  std::vector<std::uint64_t> named_at_;  // For each thread.
};

}  // namespace opcore::detail
