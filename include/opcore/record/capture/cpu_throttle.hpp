#pragma once

#include <opcore/base/duration.hpp>

namespace opcore::detail {

/// Keeps recurring work within a share of one CPU, by pausing in proportion to what it has cost.
class cpu_throttle {
 public:
  /// The share is one part in `parts`. `shortest_pause` is in nanoseconds.
  explicit cpu_throttle(std::uint64_t parts, std::uint64_t shortest_pause = 0)
      : parts_{parts}, shortest_pause_{shortest_pause} {}

  /// Does nothing during a pause.
  template <class Work>
  void run(Work work) {
    if (now() < next_run_) return;
    const std::uint64_t began = now(CLOCK_THREAD_CPUTIME_ID);
    work();
    next_run_ = now() + std::max(shortest_pause_, parts_ * (now(CLOCK_THREAD_CPUTIME_ID) - began));
  }

 private:
  std::uint64_t parts_;
  std::uint64_t shortest_pause_;
  std::uint64_t next_run_ = 0;
};

}  // namespace opcore::detail
