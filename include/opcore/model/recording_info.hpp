#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace opcore {

/// Where a profile came from. A source leaves empty what it does not know.
struct recording_info {
  std::string format{};
  std::string command{};  ///< With its arguments, which may hold secrets.
  std::string host{};
  std::string kernel_release{};
  std::string machine{};  ///< As `uname -m` prints it.
  std::string cpu{};
  double cpu_mhz = 0;
  std::uint64_t started = 0;      ///< Nanoseconds since 1970.
  std::uint64_t finished = 0;     ///< Nanoseconds since 1970.
  std::string cpu_type{};         ///< OProfile's name for the CPU.
  bool separate_threads = false;  ///< Tables have columns for each thread, unless told otherwise.
  bool separate_cpus = false;
  bool separate_libraries = true;  ///< Tables show a library under each program that used it.
  bool separate_kernel = true;
  std::string program{};  ///< The command without its arguments.
  std::uint64_t run = 0;  ///< What the rotated files of one run share: its start, as `started`.
};

/// Something that the user should know before trusting an answer.
struct notice {
  std::string text{};
  std::string remedy{};

  friend bool operator==(const notice&, const notice&) = default;
};

/// Named totals, such as what was lost or skipped. docs/file-format.md lists the names.
using counters = std::map<std::string, std::uint64_t, std::less<>>;

namespace detail::counter {
inline constexpr const char* lost_samples = "lost_samples";
inline constexpr const char* discarded_samples = "discarded_samples";
inline constexpr const char* lost_mappings = "lost_mapping_records";
inline constexpr const char* lost_exit_times = "lost_exit_records";
inline constexpr const char* lost_probe_hits = "lost_probe_hits";
inline constexpr const char* lost_switches = "lost_switch_records";
inline constexpr const char* probe_hits = "probe_hits";
inline constexpr const char* unguarded_forks = "unguarded_forks";
inline constexpr const char* inlined_probes = "inlined_probes";
inline constexpr const char* shed_stacks = "shed_stacks";
inline constexpr const char* throttled = "throttle_events";
inline constexpr const char* unknown_records = "unknown_records";
inline constexpr const char* damaged_records = "damaged_records";
inline constexpr const char* unknown_chunks = "unknown_chunks";
inline constexpr const char* cpu_time = "cpu_time_ns";
inline constexpr const char* user_time = "user_time_ns";
inline constexpr const char* kernel_time = "kernel_time_ns";
inline constexpr const char* queued_time = "queued_time_ns";
inline constexpr const char* wall_time = "wall_time_ns";
inline constexpr const char* threads_started = "threads_started";
inline constexpr const char* switch_stacks = "switch_stacks";
inline constexpr const char* lost_switch_stacks = "lost_switch_stacks";
inline constexpr const char* wake_ups = "wake_ups";
inline constexpr const char* lost_wake_ups = "lost_wake_ups";
inline constexpr const char* heap_samples = "heap_samples";
inline constexpr const char* heap_interval = "longest_heap_interval";
}  // namespace detail::counter

namespace detail {
/// The event of `operf --wall`.
inline constexpr const char* wall_clock_event = "wall-clock";
/// The image of the frames that say what a thread was waiting in.
inline constexpr const char* wait_image = "[wait]";
}  // namespace detail

}  // namespace opcore
