#pragma once

#include <opcore/analysis/sample_view.hpp>
#include <opcore/model/unsampled.hpp>

namespace opcore::detail {

/// For outputs that have room only for a number of samples. Where the periods of an event's samples
/// differ, counting them gives wrong shares. The numbers then follow the weights, and still add up
/// to the number of samples. Without any samples they add up to 100,000.
class weighted_counts {
 public:
  weighted_counts() = default;
  weighted_counts(std::span<const sample_view> all, event_id event) {
    for (const sample_view& each : all)
      if (each.raw().event == event) add(each);
  }

  void add(const sample_view& taken) {
    const tally& more = taken.amount();
    total_ += more;
    // Unsampled time and waits come in parts of a period too, and are already counted in whole
    // ones.
    const bool is_in_periods = is_unsampled(taken.image()) || taken.image().path == wait_image;
    if (is_in_periods && !is_lost(taken.catalog(), taken.catalog()[leaf_of(taken)])) return;
    if (!period_ && more.samples != 0) period_ = more.weight / more.samples;
    has_equal_periods_ =
        has_equal_periods_ && more.samples != 0 && more.weight == more.samples * *period_;
  }

  [[nodiscard]] bool has_equal_periods() const { return has_equal_periods_; }

  /// What is rounded off one part is carried over to the next.
  std::uint64_t take(const tally& part) {
    if (has_equal_periods_ || total_.weight == 0) return part.samples;
    const std::uint64_t whole = total_.samples != 0 ? total_.samples : 100'000;
    taken_weight_ += part.weight;
    const auto reached = static_cast<std::uint64_t>(
        static_cast<long double>(taken_weight_) * whole / total_.weight + 0.5L);
    return reached - std::exchange(taken_count_, reached);
  }

 private:
  tally total_;
  std::optional<std::uint64_t> period_;
  bool has_equal_periods_ = true;
  std::uint64_t taken_weight_ = 0;
  std::uint64_t taken_count_ = 0;
};

}  // namespace opcore::detail
