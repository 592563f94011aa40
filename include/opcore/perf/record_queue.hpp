#pragma once

#include <algorithm>
#include <opcore/perf/record.hpp>
#include <utility>
#include <vector>

namespace opcore::detail {

/// Puts the records of many CPUs in order of time. Equal times keep the order of arrival.
class record_queue {
 public:
  /// Takes a record where it is. Its buffer must be passed to `keep` before it is changed.
  void add(std::uint64_t time, record raw) {
    enter(time, raw.whole().data());
    borrowed_latest_ = std::max(borrowed_latest_.value_or(0), time);
  }

  /// Takes over the buffer of the records added since the last call, and leaves a used one or an
  /// empty one in its place. It must be too long for a string to hold in itself.
  void keep(std::string& buffer) {
    const auto latest = std::exchange(borrowed_latest_, std::nullopt);
    if (!latest) return;
    bytes_held_ += buffer.capacity();
    blocks_.push_back({std::exchange(buffer, {}), *latest});
    if (spare_.empty()) return;
    buffer = std::move(spare_.back());
    spare_.pop_back();
  }

  /// Takes a copy of a record of up to `size` bytes, which `append(std::string&)` makes.
  template <class Append>
  void add_copy(std::uint64_t time, std::size_t size, Append append) {
    if (copies_.data.capacity() < std::max(copies_.data.size() + size, copies_size)) {
      bytes_held_ += copies_.data.capacity();
      blocks_.push_back(std::exchange(copies_, {}));
      copies_.data.reserve(copies_size);
    }
    enter(time, copies_.data.data() + copies_.data.size());
    append(copies_.data);
    copies_.latest = std::max(copies_.latest, time);
  }

  /// Calls `deliver(record, time)` for each record up to and including `limit`.
  template <class Deliver>
  void release(std::uint64_t limit, Deliver deliver) {
    constexpr std::size_t most_spare_bytes = std::size_t{32} << 20U;
    merge_runs();
    auto next = waiting_.begin();
    for (; next != waiting_.end() && next->time <= limit; ++next) {
      if (waiting_.end() - next > 8) {
        __builtin_prefetch(next[8].start);
        // Its size has arrived by now. A call chain follows the head.
        const bytes whole = record{next[4].start}.whole();
        for (std::size_t at = 64; at < std::min<std::size_t>(whole.size() + 63, 320); at += 64)
          __builtin_prefetch(whole.data() + std::min(at, whole.size() - 1));
      }
      deliver(record{next->start}, next->time);
    }
    if (next == waiting_.begin()) return;
    waiting_.erase(waiting_.begin(), next);
    if (waiting_.empty()) run_starts_.clear();
    // One record with a wild time must not hold on to every block behind it.
    for (block& each : blocks_) {
      if (each.latest > limit) continue;
      bytes_held_ -= each.data.capacity();
      if (each.data.capacity() != 0 &&
          (spare_.size() + 1) * each.data.capacity() < most_spare_bytes)
        spare_.push_back(std::move(each.data));
    }
    std::erase_if(blocks_, [&](const block& each) { return each.latest <= limit; });
  }

  [[nodiscard]] std::size_t bytes_held() const { return bytes_held_; }

 private:
  static constexpr std::size_t copies_size = std::size_t{256} * 1024;

  struct entry {
    std::uint64_t time;
    const char* start;
  };
  struct block {
    std::string data;
    std::uint64_t latest = 0;
  };

  [[gnu::always_inline]] void enter(std::uint64_t time, const char* start) {
    if (waiting_.empty() || time < waiting_.back().time) run_starts_.push_back(waiting_.size());
    entry& added = waiting_.emplace_back();
    added.time = time;
    added.start = start;
  }

  /// Each CPU's records arrive sorted, so there are few runs to merge.
  void merge_runs() {
    const auto at = [&](std::size_t run) {
      return run < run_starts_.size() ? waiting_.begin() + static_cast<long>(run_starts_[run])
                                      : waiting_.end();
    };
    for (std::size_t width = 1; width < run_starts_.size(); width *= 2)
      for (std::size_t run = 0; run + width < run_starts_.size(); run += 2 * width)
        std::inplace_merge(at(run), at(run + width), at(run + 2 * width),
                           [](entry a, entry b) { return a.time < b.time; });
    run_starts_.resize(std::min<std::size_t>(run_starts_.size(), 1));
  }

  std::vector<entry> waiting_;
  std::vector<std::size_t> run_starts_;
  std::vector<block> blocks_;
  block copies_;
  std::vector<std::string> spare_;
  std::optional<std::uint64_t> borrowed_latest_;
  std::size_t bytes_held_ = 0;
};

}  // namespace opcore::detail
