#pragma once

#include <sys/syscall.h>

#include <opcore/record/process/process_info.hpp>

namespace opcore::detail {

/// Whether `size` readable bytes from `start` run up to the top of the stack that a thread was
/// started on. A fiber's stack, on which any thread may run, lies elsewhere.
inline bool reaches_own_stack_top(pid_t pid, pid_t tid, std::uint64_t start, std::uint64_t size) {
  std::uint64_t top = 0;
  if (pid == tid) {
    const stat_fields fields{proc_path(pid, "stat")};
    top = fields ? fields.number(28) : 0;
  } else if (std::size_t length = 0; ::syscall(SYS_get_robust_list, tid, &top, &length) != 0) {
    // glibc keeps that list's head in the thread's descriptor, at the top of its stack.
    return false;
  }
  return top != 0 && top - start < size;
}

}  // namespace opcore::detail
