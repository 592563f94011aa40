#pragma once

#include <opcore/perf/event_table.hpp>
#include <opcore/record/events/refusals.hpp>
#include <opcore/record/process/process_choice.hpp>

namespace opcore::detail {

/// In place of a process or thread: everything that runs.
inline constexpr pid_t whole_system = -1;

/// Where events are opened.
struct event_scope {
  std::vector<pid_t> pids{};  ///< None means the whole system.
  existing_children children = existing_children::left_out;
  bool from_exec = false;   ///< They stay off until the process calls exec.
  std::vector<int> cpus{};  ///< The only ones to take samples on; none means all.
  int cgroup = -1;          ///< The open folder of the only group to take samples in.
};

/// The error for an event of that scope which the kernel would not open on a thread.
inline error failure_to_open(int cause, const event_scope& scope, pid_t tid,
                             event_table::purpose serves) {
  if ((cause == EACCES || cause == EPERM) && tid == whole_system) return refusal(cause, 0);
  if (cause == EMFILE || cause == ENFILE)
    return error{"too many open files: each thread needs two for each CPU", "",
                 "Raise the hard limit, as with: sudo prlimit --nofile=1048576 operf ..."};
  if (serves == event_table::purpose::probe)
    return error{"the kernel refuses a probe: " + errno_text(cause), "",
                 "Run operf with sudo, or probe other functions."};
  if (cause == EACCES || cause == EPERM)
    return error{
        fmt::format(
            "no permission to profile process {}: it belongs to another user, or is protected",
            tid),
        "", "Run operf with sudo."};
  // The perf controller reaches a tree's groups only once some controller has been turned on.
  if (scope.cgroup >= 0 && cause == ENOENT)
    return error{"that cgroup has no perf_event controller", "",
                 "Turn any controller on, as with: echo +pids | sudo tee "
                 "/sys/fs/cgroup/cgroup.subtree_control"};
  if (scope.cgroup >= 0)
    return error{"cannot sample that cgroup: " + errno_text(cause), "",
                 "The kernel needs CONFIG_CGROUP_PERF. Use --system-wide or --pid instead."};
  return error{fmt::format("cannot open an event on thread {}: {}", tid, errno_text(cause)), "",
               "Try fewer events, or cpu-clock."};
}

}  // namespace opcore::detail
