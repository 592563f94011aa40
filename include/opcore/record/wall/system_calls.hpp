#pragma once

#include <fmt/format.h>
#include <sys/syscall.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace opcore::detail {

/// The name of a system call of this architecture that is known to block, or else its number.
inline std::string system_call_name(long number) {
#define OPCORE_CALL(name) \
  case SYS_##name: return #name;
  // clang-format off
  switch (number) {
    OPCORE_CALL(read) OPCORE_CALL(write) OPCORE_CALL(readv) OPCORE_CALL(writev)
    OPCORE_CALL(pread64) OPCORE_CALL(pwrite64) OPCORE_CALL(preadv) OPCORE_CALL(pwritev)
    OPCORE_CALL(preadv2) OPCORE_CALL(pwritev2) OPCORE_CALL(openat) OPCORE_CALL(close)
    OPCORE_CALL(fsync) OPCORE_CALL(fdatasync) OPCORE_CALL(sync) OPCORE_CALL(syncfs)
    OPCORE_CALL(sync_file_range) OPCORE_CALL(msync) OPCORE_CALL(fallocate) OPCORE_CALL(ftruncate)
    OPCORE_CALL(flock) OPCORE_CALL(fcntl) OPCORE_CALL(ioctl) OPCORE_CALL(getdents64)
    OPCORE_CALL(newfstatat) OPCORE_CALL(fstat) OPCORE_CALL(statx) OPCORE_CALL(statfs)
    OPCORE_CALL(unlinkat) OPCORE_CALL(renameat) OPCORE_CALL(renameat2) OPCORE_CALL(mkdirat)
    OPCORE_CALL(faccessat) OPCORE_CALL(readlinkat) OPCORE_CALL(sendfile) OPCORE_CALL(splice)
    OPCORE_CALL(tee) OPCORE_CALL(vmsplice) OPCORE_CALL(copy_file_range) OPCORE_CALL(mmap)
    OPCORE_CALL(munmap) OPCORE_CALL(mprotect) OPCORE_CALL(mremap) OPCORE_CALL(madvise)
    OPCORE_CALL(mlock) OPCORE_CALL(brk) OPCORE_CALL(membarrier) OPCORE_CALL(futex)
    OPCORE_CALL(nanosleep) OPCORE_CALL(clock_nanosleep) OPCORE_CALL(restart_syscall)
    OPCORE_CALL(ppoll) OPCORE_CALL(pselect6) OPCORE_CALL(epoll_pwait) OPCORE_CALL(epoll_pwait2)
    OPCORE_CALL(accept) OPCORE_CALL(accept4) OPCORE_CALL(connect) OPCORE_CALL(sendto)
    OPCORE_CALL(recvfrom) OPCORE_CALL(sendmsg) OPCORE_CALL(recvmsg) OPCORE_CALL(sendmmsg)
    OPCORE_CALL(recvmmsg) OPCORE_CALL(wait4) OPCORE_CALL(waitid) OPCORE_CALL(clone)
    OPCORE_CALL(clone3) OPCORE_CALL(execve) OPCORE_CALL(exit) OPCORE_CALL(exit_group)
    OPCORE_CALL(rt_sigsuspend) OPCORE_CALL(rt_sigtimedwait) OPCORE_CALL(semop)
    OPCORE_CALL(semtimedop) OPCORE_CALL(msgsnd) OPCORE_CALL(msgrcv) OPCORE_CALL(mq_timedsend)
    OPCORE_CALL(mq_timedreceive) OPCORE_CALL(io_getevents) OPCORE_CALL(io_pgetevents)
    OPCORE_CALL(io_submit) OPCORE_CALL(io_uring_enter) OPCORE_CALL(getrandom)
    OPCORE_CALL(sched_yield)
#ifdef __x86_64__
    OPCORE_CALL(open) OPCORE_CALL(stat) OPCORE_CALL(lstat) OPCORE_CALL(access) OPCORE_CALL(unlink)
    OPCORE_CALL(rename) OPCORE_CALL(mkdir) OPCORE_CALL(poll) OPCORE_CALL(select)
    OPCORE_CALL(epoll_wait) OPCORE_CALL(pause) OPCORE_CALL(fork) OPCORE_CALL(vfork)
#endif
    default: return fmt::format("system call {}", number);
  }
  // clang-format on
#undef OPCORE_CALL
}

/// The system call that one of the kernel's functions serves, if its name tells.
inline std::optional<std::string_view> system_call_served_by(std::string_view function) {
  constexpr std::array<std::string_view, 7> prefixes{
      "__x64_sys_", "__arm64_sys_", "__ia32_sys_", "__se_sys_", "__do_sys_", "__sys_", "ksys_"};
  for (const std::string_view prefix : prefixes)
    if (function.starts_with(prefix))
      return function.substr(0, function.find('.')).substr(prefix.size());
  return std::nullopt;
}

}  // namespace opcore::detail
