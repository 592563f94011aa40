#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace opcore::detail {

/// What the kernel says of a counter. With more events than counters they take turns, and each is
/// running for only part of the nanoseconds for which it is enabled.
struct counter_reading {
  std::uint64_t count = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;

  /// Adds the same thread's counter on another kind of core. Both are enabled all the time, and
  /// each runs only while the thread is on its kind.
  void add_core_kind(const counter_reading& other) {
    count += other.count;
    enabled = std::max(enabled, other.enabled);
    running += other.running;
  }

  [[nodiscard]] counter_reading since(const counter_reading& before) const {
    const auto rise = [](std::uint64_t to, std::uint64_t from) { return to - std::min(to, from); };
    return {rise(count, before.count), rise(enabled, before.enabled),
            rise(running, before.running)};
  }

  /// The count if it had been running all the time.
  [[nodiscard]] std::uint64_t scaled() const {
    if (running == 0 || running >= enabled) return count;
    constexpr auto largest = std::numeric_limits<std::uint64_t>::max();
    const long double estimate = static_cast<long double>(count) * enabled / running + 0.5L;
    return estimate < largest ? static_cast<std::uint64_t>(estimate) : largest;
  }
};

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
