#pragma once

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <ctime>
#include <opcore/base/file.hpp>
#include <opcore/base/host.hpp>
#include <opcore/model/event_counts.hpp>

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

/// What is known of the setting in which the kernel refused an event.
struct permissions {
  int paranoid =
      parse_number<int>(read_setting("/proc/sys/kernel/perf_event_paranoid")).value_or(2);
  bool has_seccomp_filter = field_of(read_file("/proc/self/status").value_or(""), "Seccomp") == "2";
};

/// The error for a kernel that allows no profiling at all, or not the `wanted` level of it.
inline error refusal(int cause, int wanted = 2, const permissions& now = {}) {
  if (cause == ENOSYS && !now.has_seccomp_filter)
    return error{"this kernel has no perf events", "",
                 "Use a kernel built with CONFIG_PERF_EVENTS."};
  if (cause == EACCES && now.paranoid > wanted)
    return error{
        fmt::format("kernel.perf_event_paranoid is {}, which forbids {} without root", now.paranoid,
                    wanted == 2   ? "all profiling"
                    : wanted == 1 ? "measuring the kernel"
                                  : "measuring whole CPUs"),
        "",
        fmt::format(
            "Allow it with: sudo sysctl kernel.perf_event_paranoid={}  (or run this with sudo)",
            wanted)};
  if (now.has_seccomp_filter)
    return error{
        "a seccomp filter, as containers have, blocks perf_event_open: " + errno_text(cause), "",
        "Start the container with: docker run --cap-add PERFMON (or --security-opt "
        "seccomp=unconfined)"};
  return error{"the kernel refuses perf_event_open: " + errno_text(cause), "",
               "Run this with sudo. If that fails too, a security module such as SELinux forbids "
               "it, or the kernel is older than 4.1."};
}

/// The error for an event that the kernel would not open, to "sample" or to "count".
inline error unsupported_event(std::string_view use, std::string_view name, int cause) {
  if (cause == EACCES) return refusal(cause, 1);
  const bool is_absent = cause == ENOENT || cause == ENODEV || cause == EOPNOTSUPP;
  return error{fmt::format("this machine cannot {} '{}': {}", use, name,
                           is_absent ? "it has no such hardware counter" : errno_text(cause)),
               "",
               "Virtual machines often have no counters. Leave out -e, or use a software event "
               "such as cpu-clock or page-faults. 'ophelp' lists the events."};
}

}  // namespace opcore::detail
