#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <opcore/perf/sample_record.hpp>
#include <vector>

namespace opcore::detail {

/// Copies a sample without the part of its stack copy that the kernel left unfilled, which is
/// most of a typical one. `keep` limits the rest. Returns the new size.
inline std::size_t copy_compacted(record raw, const sample_record& sampled, std::size_t keep,
                                  char* into) {
  const std::size_t head = record::header_size + sampled.stack_size_at;
  const std::uint64_t used = std::min(sampled.user.stack.size(), keep) & ~std::uint64_t{7};
  const std::size_t tail = head + 8 + (used == 0 ? 0 : used + 8);
  const auto size = static_cast<std::uint16_t>(tail + sampled.after_stack.size());
  std::memcpy(into, raw.whole().data(), head);
  std::memcpy(into + 6, &size, sizeof size);
  std::memcpy(into + head, &used, 8);
  if (used != 0) {
    std::memcpy(into + head + 8, sampled.user.stack.data(), used);
    std::memcpy(into + head + 8 + used, &used, 8);
  }
  sampled.after_stack.copy(into + tail, sampled.after_stack.size());
  return size;
}

/// Puts the records of many CPUs in order of time. Equal times keep the order of arrival.
class record_queue {
 public:
  /// Room for a record of up to `size` bytes, to be filled and then passed to `commit`.
  char* reserve(std::size_t size) {
    if (blocks_.empty() || blocks_.back().used + size > block_size) {
      blocks_.push_back({.data = spare_.empty() ? std::make_unique_for_overwrite<page>()
                                                : std::move(spare_.back())});
      if (!spare_.empty()) spare_.pop_back();
    }
    return blocks_.back().data->data() + blocks_.back().used;
  }

  void commit(std::uint64_t time, std::size_t size) {
    block& last = blocks_.back();
    if (waiting_.empty() || time < waiting_.back().time) run_starts_.push_back(waiting_.size());
    waiting_.push_back({time, last.data->data() + last.used});
    last.used += size;
    last.latest = std::max(last.latest, time);
    latest_ = std::max(latest_, time);
  }

  void push(std::uint64_t time, bytes whole) {
    std::memcpy(reserve(whole.size()), whole.data(), whole.size());
    commit(time, whole.size());
  }

  /// Calls `deliver(record, time)` for each record up to and including `limit`.
  template <class Deliver>
  void release(std::uint64_t limit, Deliver deliver) {
    merge_runs();
    auto next = waiting_.begin();
    for (; next != waiting_.end() && next->time <= limit; ++next) {
      if (waiting_.end() - next > 8) __builtin_prefetch(next[8].start);
      deliver(record{next->start}, next->time);
    }
    waiting_.erase(waiting_.begin(), next);
    if (waiting_.empty()) run_starts_.clear();
    // One record with a wild time must not hold on to every block behind it.
    for (block& each : blocks_)
      if (each.latest <= limit) spare_.push_back(std::move(each.data));
    std::erase_if(blocks_, [](const block& each) { return !each.data; });
  }

  [[nodiscard]] std::uint64_t latest() const { return latest_; }
  [[nodiscard]] std::size_t bytes_held() const { return blocks_.size() * block_size; }

 private:
  static constexpr std::size_t block_size = std::size_t{256} * 1024;
  using page = std::array<char, block_size>;
  using storage = std::unique_ptr<page>;

  struct entry {
    std::uint64_t time;
    const char* start;
  };
  struct block {
    storage data;
    std::size_t used = 0;
    std::uint64_t latest = 0;
  };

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
  std::vector<storage> spare_;
  std::uint64_t latest_ = 0;
};

}  // namespace opcore::detail
