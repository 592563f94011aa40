#pragma once

#include <opcore/record/events/tracefs.hpp>

namespace opcore::detail {

/// The tracepoints that tell who wakes a thread. `sched_waking` fires where the waker runs, which
/// for a timer or another program is in none of the recorded threads.
struct wake_up_events {
  /// For whole CPUs, with only the kernel's frames. It also reports the names of processes.
  perf_event_attr everywhere{};
  /// For the recorded threads, with their stacks.
  std::optional<perf_event_attr> with_stacks{};
  /// Tracepoints give a thread's id as the host has it. In a container, this gives both ids.
  std::optional<perf_event_attr> thread_ids{};
  std::size_t woken_at = 0;  ///< Where the woken thread's id is in a sample's raw data.

  static constexpr unsigned in_interrupt = 0x48;  ///< TRACE_FLAG_HARDIRQ and TRACE_FLAG_NMI

  /// A filter. Wake-ups by an interrupt need no stack of the thread that it came in.
  static std::string outside_interrupts() {
    return fmt::format("!(common_flags & {})", in_interrupt);
  }

  /// `plain` is for each hit of a tracepoint, and `stacks` has the settings that take a stack.
  static std::optional<wake_up_events> find(const tracefs& tracing, perf_event_attr plain,
                                            std::optional<perf_event_attr> stacks) {
    const auto id = tracing.id_of("sched", "sched_waking");
    const auto woken_at = tracing.offset_of("sched", "sched_waking", "pid");
    if (!id || !woken_at) return std::nullopt;
    plain.config = *id;
    plain.exclude_kernel = 0;
    plain.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_RAW;
    wake_up_events found{plain, stacks, {}, *woken_at};
    found.everywhere.sample_type |= PERF_SAMPLE_CALLCHAIN;
    found.everywhere.exclude_callchain_user = found.everywhere.comm = found.everywhere.task = 1;
    found.everywhere.inherit = 0;
    if (stacks) {
      found.with_stacks->type = plain.type;
      found.with_stacks->config = plain.config;
      found.with_stacks->sample_type |= PERF_SAMPLE_RAW;
    }
    constexpr std::string_view first_namespace = "pid:[4026531836]";  // PROC_PID_INIT_INO
    if (const auto switches = tracing.id_of("sched", "sched_switch");
        switches && read_link("/proc/self/ns/pid") != first_namespace)
      found.thread_ids.emplace(plain).config = *switches;
    return found;
  }
};

}  // namespace opcore::detail
