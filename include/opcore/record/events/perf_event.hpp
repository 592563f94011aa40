#pragma once

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <ctime>
#include <opcore/base/host.hpp>
#include <opcore/base/io/file.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

inline constexpr std::uint64_t read_lost_count = 1U << 4U;  // PERF_FORMAT_LOST, since Linux 6.0

/// What all of our events have in common. Events that share a ring must share a clock.
inline perf_event_attr basic_attributes(std::uint32_t type, std::uint64_t config) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = type;
  attr.config = config;
  attr.disabled = 1;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

/// Nanoseconds. The kernel stretches a clock's period to this.
inline constexpr std::uint64_t shortest_clock_period = 10'000;

/// Leaves the cause of a failure in errno.
inline file open_event(const perf_event_attr& attr, pid_t tid, int cpu, unsigned long flags = 0) {
  return file{static_cast<int>(
      ::syscall(SYS_perf_event_open, &attr, tid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC))};
}

inline constexpr std::uint64_t read_times =
    PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

struct event_reading {
  counter_reading counted{};  ///< It has times only with `read_times`,
  std::uint64_t lost = 0;     ///< and this only with `read_lost_count` as well.
};

inline std::optional<event_reading> read_whole_event(const file& event) {
  std::array<std::uint64_t, 4> words{};
  if (event.read_some(reinterpret_cast<char*>(words.data()), sizeof words) == 0)
    return std::nullopt;
  return event_reading{{words[0], words[1], words[2]}, words[3]};
}

/// The event's count.
inline std::optional<std::uint64_t> read_event(const file& event) {
  const auto whole = read_whole_event(event);
  return whole ? std::optional{whole->counted.count} : std::nullopt;
}

}  // namespace opcore::detail
