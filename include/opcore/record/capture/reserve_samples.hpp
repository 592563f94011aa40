#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/perf/event_table.hpp>
#include <opcore/record/capture/ring.hpp>

namespace opcore::detail {

/// Fills the gaps in one CPU's samples.
///
/// A sample with a stack is so large that a ring buffer bridges only some tens of milliseconds.
/// Among hundreds of busy threads the recorder waits longer than that for a CPU, and cannot react
/// while it waits. So a twin of the event writes small samples into a reserve ring, which lasts for
/// seconds. They are used where the first ring was full, and are otherwise dropped.
class reserve_samples {
 public:
  /// Calls `add(record)` for each record of the first ring and each sample that replaces a lost
  /// one, and returns the number of those. Reports of losses are lowered by it.
  template <class Add>
  std::uint64_t drain(const ring_set::of_cpu& rings, const perf_event_attr& attr, Add add) {
    const std::uint64_t began = now();
    const std::size_t room = rings.samples->room();
    gaps_.clear();
    std::vector<std::string> losses;
    rings.samples->drain([&](record raw) {
      const std::uint64_t time = event_table::time_of(raw, attr);
      if (raw.type() == PERF_RECORD_LOST) {
        gaps_.emplace_back(latest_, time);
        losses.emplace_back(raw.whole());
        return;
      }
      if (raw.type() == PERF_RECORD_SAMPLE) {
        latest_ = time;
        sample_size_ = std::max(sample_size_, raw.size());
      }
      add(raw);
    });
    const bool is_full = room < sample_size_;
    // The kernel reports this loss only with its next sample, which may never come.
    if (is_full) gaps_.emplace_back(latest_, began);

    std::uint64_t replaced = 0;
    const std::uint64_t decided_until = is_full ? std::max(began, latest_) : latest_;
    rings.reserve->drain_while([&](record raw) {
      const std::uint64_t time = event_table::time_of(raw, attr);
      if (time > decided_until) return false;
      const bool replaces = raw.type() == PERF_RECORD_SAMPLE && is_in_gap(time);
      if (replaces) add(raw);
      replaced += replaces ? 1 : 0;
      return true;
    });
    unreported_ += replaced;
    for (std::string& each : losses) add(lowered(each));
    return replaced;
  }

 private:
  record lowered(std::string& loss) {
    char* field = &loss[record::header_size + 8];
    auto count = load<std::uint64_t>(field);
    const std::uint64_t made_good = std::min(count, unreported_);
    unreported_ -= made_good;
    count -= made_good;
    std::memcpy(field, &count, sizeof count);
    return record{loss.data()};
  }

  /// The twins of the samples at a gap's ends come a few microseconds before or after them.
  [[nodiscard]] bool is_in_gap(std::uint64_t time) const {
    constexpr std::uint64_t twin_distance = 40'000;
    return std::ranges::any_of(gaps_, [&](const auto& gap) {
      return time > gap.first + twin_distance && time + twin_distance < gap.second;
    });
  }

  std::uint64_t latest_ = 0;      // The last sample in the first ring.
  std::size_t sample_size_ = 0;   // The largest so far.
  std::uint64_t unreported_ = 0;  // Replaced samples whose loss is still to be reported.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> gaps_;
};

}  // namespace opcore::detail
