#pragma once

#include <opcore/record/events/kernel_view.hpp>

// Errors for events that the kernel would not open, each with what would lift the refusal.
namespace opcore::detail {

/// The capability that lifts `kernel.perf_event_paranoid`. `CAP_PERFMON` came with Linux 5.8, and
/// does not lift the levels above 2 that Debian and Ubuntu have added.
inline const char* capability_for_profiling(const kernel_view& kernel) {
  constexpr unsigned perfmon = 38;
  const bool has_perfmon =
      parse_number(kernel.read("/proc/sys/kernel/cap_last_cap")).value_or(perfmon) >= perfmon;
  return has_perfmon && kernel.paranoid_level() <= 2 ? "PERFMON" : "SYS_ADMIN";
}

/// The error for a kernel that allows no profiling at all, or not the `wanted` level of it.
inline error refusal(int cause, int wanted = 2, const kernel_view& kernel = this_kernel()) {
  const std::string status = kernel.read("/proc/self/status");
  const bool has_filter = field_of(status, "Seccomp") == "2";
  const int level = kernel.paranoid_level();
  const std::string capability = capability_for_profiling(kernel);
  if (cause == ENOSYS && !has_filter)
    return error{"this kernel has no perf events", "",
                 "Use a kernel built with CONFIG_PERF_EVENTS."};
  if (cause == EACCES && level > wanted) {
    // Root is refused only where its capabilities were taken away.
    const bool is_root = field_of(status, "Uid").starts_with("0\t");
    return error{
        fmt::format("kernel.perf_event_paranoid is {}, which forbids {} without {}", level,
                    wanted == 2 || level > 2 ? "all profiling"
                    : wanted == 1            ? "measuring the kernel"
                                             : "measuring whole CPUs",
                    is_root || has_filter || level > 2 ? "root's CAP_" + capability : "root"),
        "",
        fmt::format("Allow it with: sudo sysctl kernel.perf_event_paranoid={}  ({})", wanted,
                    is_root || has_filter
                        ? "on the host; or start the container with --cap-add " + capability
                        : "or run this with sudo")};
  }
  if (has_filter)
    return error{
        "a seccomp filter, as containers have, blocks perf_event_open: " + errno_text(cause), "",
        "Start the container with: docker run --cap-add " + capability +
            (level <= wanted ? " (or --security-opt seccomp=unconfined)" : "")};
  return error{"the kernel refuses perf_event_open: " + errno_text(cause), "",
               "Run this with sudo. If that fails too, a security module such as SELinux forbids "
               "it, or the kernel is older than 4.1."};
}

/// The error for an event that the kernel would not open, to "sample" or to "count".
inline error unsupported_event(std::string_view use, std::string_view name, int cause,
                               const kernel_view& kernel) {
  if (cause == EACCES) return refusal(cause, 1, kernel);
  const bool is_absent = cause == ENOENT || cause == ENODEV || cause == EOPNOTSUPP;
  return error{fmt::format("this machine cannot {} '{}': {}", use, name,
                           is_absent ? "it has no such hardware counter" : errno_text(cause)),
               "",
               "Virtual machines often have no counters. Leave out -e, or use a software event "
               "such as cpu-clock or page-faults. 'ophelp' lists the events."};
}

}  // namespace opcore::detail
