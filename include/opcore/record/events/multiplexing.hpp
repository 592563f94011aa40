#pragma once

#include <map>
#include <opcore/model/sample.hpp>
#include <opcore/perf/record.hpp>
#include <span>

namespace opcore::detail {

/// With more hardware events than counters, the events take turns. This scales the weights of their
/// samples by the time for which each should have run, over the time for which it did.
class multiplexing {
 public:
  /// By event and CPU, since the recording began. Only the times are used.
  using readings = std::map<std::pair<event_id, std::int32_t>, counter_reading>;

  /// Scales the samples that were taken since the last call. One without a CPU goes by all CPUs.
  void scale(std::span<sample> samples, readings present) {
    for (const auto& [key, reading] : readings{present}) {
      present[{key.first, -1}].enabled += reading.enabled;
      present[{key.first, -1}].running += reading.running;
    }
    for (const auto& [key, reading] : present) {
      counter& known = counters_[key];
      const counter_reading rise = reading.since(known.last);
      // Turns last a few milliseconds, so a shorter time says little.
      if (rise.running == 0 || (rise.enabled < shortest_time && known.last.running != 0)) continue;
      known.last = reading;
      // The two times are not read at one instant, and differ a little even without turns.
      const bool takes_turns = rise.running < rise.enabled - rise.enabled / 50;
      known.ratio = takes_turns ? rise : counter_reading{};
      has_scaled_ = has_scaled_ || takes_turns;
    }
    if (!has_scaled_) return;
    for (sample& each : samples) {
      const auto found = counters_.find({each.event, each.cpu});
      if (found == counters_.end()) continue;
      const counter_reading& ratio = found->second.ratio;
      each.weight = counter_reading{each.weight, ratio.enabled, ratio.running}.scaled();
    }
  }

  [[nodiscard]] bool has_scaled() const { return has_scaled_; }

 private:
  static constexpr std::uint64_t shortest_time = 20'000'000;

  struct counter {
    counter_reading last{};
    counter_reading ratio{};
  };

  std::map<std::pair<event_id, std::int32_t>, counter> counters_;
  bool has_scaled_ = false;
};

}  // namespace opcore::detail
