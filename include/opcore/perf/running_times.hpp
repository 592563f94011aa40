#pragma once

#include <map>
#include <opcore/model/sample.hpp>
#include <opcore/perf/record.hpp>
#include <utility>

namespace opcore::detail {

/// Weighs samples that hold a reading of their counter, as those of `perf record -e '{a,b}:S'` do.
/// Each stands for what was counted since the last. A multiplexed counter ran for only part of that
/// time, so its count is scaled up.
class running_times {
 public:
  struct source {
    std::uint64_t id = 0;  ///< The kernel's, of which each CPU has one.
    event_id event{};
    std::int32_t tid = 0;
    bool counts_each_thread = false;  ///< The counter is inherited.
  };

  std::uint64_t weight_of(const counter_reading& reading, const source& from) {
    counter& known = counters_[{from.id, from.counts_each_thread ? from.tid : 0}];
    const counter_reading rise = reading.since(std::exchange(known.last, reading));
    // A thread's counter for one CPU is also enabled while the thread runs on the others, which is
    // no multiplexing. After a move, the earlier ratio stands.
    const std::uint64_t last_id = std::exchange(last_ids_[{from.event, from.tid}], from.id);
    if ((last_id == 0 || last_id == from.id) && rise.running != 0) known.ratio = rise;
    return counter_reading{rise.count, known.ratio.enabled, known.ratio.running}.scaled();
  }

 private:
  struct counter {
    counter_reading last{};
    counter_reading ratio{};
  };

  std::map<std::pair<std::uint64_t, std::int32_t>, counter> counters_;
  std::map<std::pair<event_id, std::int32_t>, std::uint64_t> last_ids_;
};

}  // namespace opcore::detail
