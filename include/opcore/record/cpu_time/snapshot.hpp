#pragma once

#include <sys/types.h>

#include <opcore/base/ids.hpp>
#include <optional>
#include <vector>

namespace opcore::detail {

/// What the kernel says of the recorded threads' CPU time at one moment. Times are nanoseconds.
struct cpu_time_snapshot {
  struct thread {
    pid_t pid = 0;
    pid_t tid = 0;
    std::uint64_t used = 0;       ///< In its whole life.
    std::uint64_t in_kernel = 0;  ///< Part of that. It is only as exact as the scheduler's tick.
    bool is_exiting = false;
    task_id task{};
  };

  std::uint64_t time = 0;         ///< When the last of it had been read.
  std::vector<thread> threads{};  ///< Those that have not run may be left out.
  /// What all processes have used since the recording began, those that have ended too. It is never
  /// too high. Nothing if some threads that have run were left out.
  std::optional<std::uint64_t> total{};
  /// What a hypervisor has taken from the machine since then. Events count it, and the total does
  /// not.
  std::uint64_t stolen = 0;
  std::uint64_t lost_samples = 0;  ///< Since the last snapshot.
};

}  // namespace opcore::detail
