#pragma once

#include <opcore/perf/record.hpp>
#include <optional>
#include <string>
#include <vector>

namespace opcore::detail {

/// The sum over threads or CPUs. Each is scaled by itself, since their rates differ.
struct count_total {
  std::uint64_t count = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;

  void add(const counter_reading& reading) {
    count += reading.scaled();
    enabled += reading.enabled;
    running += std::min(reading.running, reading.enabled);
  }

  /// A thread that slept throughout has missed nothing.
  [[nodiscard]] double percent_counted() const {
    return enabled == 0 ? 100 : 100 * static_cast<double>(running) / static_cast<double>(enabled);
  }
};

/// One table of `ocount`: a whole run, or one interval of it.
struct event_counts {
  struct row {
    std::string event{};
    std::string mask{};          ///< Empty unless one was given.
    std::string modes{};         ///< `KERNEL:USER`; empty unless they were given.
    std::optional<int> place{};  ///< The CPU or thread, if they are kept apart.
    count_total total{};
  };

  std::string subject{};
  bool places_are_cpus = false;
  std::uint64_t duration = 0;   ///< Nanoseconds.
  std::uint64_t wall_time = 0;  ///< Of its end, in nanoseconds since 1970.
  std::vector<row> rows{};

  [[nodiscard]] bool is_scaled() const {
    return std::ranges::any_of(rows,
                               [](const row& each) { return each.total.percent_counted() < 99; });
  }
};

}  // namespace opcore::detail
