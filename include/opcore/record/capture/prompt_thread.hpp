#pragma once

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <opcore/base/threads.hpp>

namespace opcore::detail {

/// Asks that this thread, which does little at a time, wait as little as possible for a CPU.
inline void ask_to_run_promptly() {
  ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), -10);  // Where it is allowed.
  // Since Linux 6.12 anyone may ask for short time slices, and then goes before busy threads.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } wanted{};  // struct sched_attr, which the C library does not have.
  if (::syscall(SYS_sched_getattr, 0, &wanted, sizeof wanted, 0) != 0 ||
      wanted.policy != SCHED_OTHER)
    return;
  wanted.runtime = 100'000;
  ::syscall(SYS_sched_setattr, 0, &wanted, 0);
}

}  // namespace opcore::detail
