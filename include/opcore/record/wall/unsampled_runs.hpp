#pragma once

#include <algorithm>
#include <list>
#include <opcore/record/wall/stretch.hpp>

namespace opcore::detail {

/// The time that one thread has spent on a CPU and that no sample stands for, with when it was.
class unsampled_runs {
 public:
  void add(time_span run) {
    constexpr std::uint64_t joined_within = 1'000'000;
    run.from += repay(run.until - run.from);
    const std::uint64_t length = run.until - run.from;
    if (length == 0) return;
    total_ += length;
    if (!runs_.empty() && run.from < runs_.back().from + joined_within) {
      runs_.back().until += length;
    } else {
      runs_.push_back(run);
    }
  }

  /// A sample stands for the latest `weight` of running time. If there is less, the rest is owed.
  void claim(std::uint64_t weight) {
    while (weight != 0 && !runs_.empty()) {
      time_span& latest = runs_.back();
      const std::uint64_t taken = std::min(weight, latest.until - latest.from);
      latest.until -= taken;
      total_ -= taken;
      weight -= taken;
      if (latest.until == latest.from) runs_.pop_back();
    }
    owed_ += weight;
  }

  /// Returns how much of `length` goes to samples that claimed more than there was.
  std::uint64_t repay(std::uint64_t length) {
    const std::uint64_t paid = std::min(owed_, length);
    owed_ -= paid;
    return paid;
  }

  /// Removes the oldest running time, but leaves `kept` for samples that are still to come.
  std::optional<time_span> take_oldest(std::uint64_t kept) {
    if (total_ <= kept) return std::nullopt;
    time_span& oldest = runs_.front();
    const std::uint64_t length = std::min(total_ - kept, oldest.until - oldest.from);
    const time_span taken{oldest.from, oldest.from + length};
    total_ -= length;
    oldest.from = taken.until;
    if (oldest.from == oldest.until) runs_.pop_front();
    return taken;
  }

 private:
  std::list<time_span> runs_;
  std::uint64_t total_ = 0;
  std::uint64_t owed_ = 0;
};

}  // namespace opcore::detail
