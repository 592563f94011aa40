#pragma once

#include <map>
#include <opcore/model/sample.hpp>
#include <optional>
#include <utility>

namespace opcore::detail {

/// Keeps lost samples from biasing shares. Without it, whatever ran on a CPU while its ring buffer
/// overflowed would look cheaper than it was.
///
/// After a short gap the samples that follow on that CPU are a fair sample of what was lost, and
/// share its weight. A long gap may hide anything, so its weight is given to no function.
class loss_sharing {
 public:
  /// The weight that a long gap held.
  struct gap {
    std::uint64_t weight = 0;
    bool is_within_thread = false;  ///< One thread was sampled on both of its sides.
  };

  void note_lost(std::uint64_t count, std::int32_t cpu) {
    cpus_[cpu].lost += std::min(count, most_lost);
    has_losses_ = true;
  }

  /// Call for each sample, in order of time. It may raise the sample's weight.
  std::optional<gap> add(sample& taken, std::int32_t tid) {
    if (taken.cpu != recent_cpu_ || recent_ == nullptr) recent_ = &cpus_[recent_cpu_ = taken.cpu];
    of_cpu& state = *recent_;
    // The kernel reports a loss along with the sample that ends it, and the report's time may be
    // a little later than that sample's. So the gap is this interval or the one before.
    const interval latest{taken.time - std::exchange(state.last_time, taken.time),
                          std::exchange(state.last_tid, tid) == tid};
    const interval before = std::exchange(state.last_interval, latest);
    if (!has_losses_ || taken.weight > most_weight) return std::nullopt;
    if (const std::uint64_t lost = std::min(std::exchange(state.lost, 0), most_lost); lost != 0) {
      const interval& longer = latest.length >= before.length ? latest : before;
      if (longer.length > longest_short_gap)
        return gap{lost * taken.weight, latest.is_within_thread && longer.is_within_thread};
      state.owed += lost;
      state.sharers = most_sharers;
    }
    if (state.owed == 0) return std::nullopt;
    const std::uint64_t share = (state.owed + state.sharers - 1) / state.sharers;
    --state.sharers;
    state.owed -= share;
    taken.weight += std::min(share, most_lost) * taken.weight;
    return std::nullopt;
  }

 private:
  static constexpr std::uint64_t longest_short_gap = 100'000'000;
  static constexpr std::uint64_t most_sharers = 32;
  // So that the product fits, whatever a damaged file says.
  static constexpr std::uint64_t most_lost = std::uint64_t{1} << 24U;
  static constexpr std::uint64_t most_weight = std::uint64_t{1} << 34U;

  struct interval {
    std::uint64_t length = 0;
    bool is_within_thread = false;
  };

  struct of_cpu {
    interval last_interval{};
    std::uint64_t last_time = 0;
    std::int32_t last_tid = -1;
    std::uint64_t lost = 0;     ///< Since the last sample.
    std::uint64_t owed = 0;     ///< Lost samples whose weight is still to be shared out.
    std::uint64_t sharers = 0;  ///< Among how many more samples.
  };

  std::map<std::int32_t, of_cpu> cpus_;
  std::int32_t recent_cpu_ = -1;
  of_cpu* recent_ = nullptr;
  bool has_losses_ = false;
};

}  // namespace opcore::detail
