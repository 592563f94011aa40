#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <cstring>
#include <opcore/record/heap/channel.hpp>

// NOLINTNEXTLINE(bugprone-reserved-identifier): where the first thread's stack began.
extern "C" [[gnu::weak]] void* __libc_stack_end;

namespace opcore::hook {

/// They describe the caller's frame, which must stay until its stack has been copied.
[[gnu::always_inline]] inline void read_registers(detail::heap::register_values& into) {
#if defined(__aarch64__)
  asm volatile(
      "stp x19, x20, [%0]\n stp x21, x22, [%0, 16]\n stp x23, x24, [%0, 32]\n"
      "stp x25, x26, [%0, 48]\n stp x27, x28, [%0, 64]\n stp x29, x30, [%0, 80]\n"
      "mov x16, sp\n adr x17, .\n stp x16, x17, [%0, 96]"
      :
      : "r"(into.data())
      : "x16", "x17", "memory");
#else
  asm volatile(
      "mov %%rbx, (%0)\n mov %%rbp, 8(%0)\n mov %%rsp, 16(%0)\n lea (%%rip), %%rax\n"
      "mov %%rax, 24(%0)\n mov %%r12, 32(%0)\n mov %%r13, 40(%0)\n mov %%r14, 48(%0)\n"
      "mov %%r15, 56(%0)"
      :
      : "D"(into.data())
      : "rax", "memory");
#endif
}

/// Copies one thread's stack without ever touching memory that may not be there: the thread may be
/// on a fiber's stack, or a signal handler's, whose end is not known.
class stack_copier {
 public:
  /// The most bytes that `copy` gives for that stack pointer.
  static std::size_t length_from(std::uintptr_t start) {
    constexpr std::size_t largest_stack = std::size_t{1} << 30U;
    constexpr std::size_t of_fiber = 65536;
    const std::size_t depth = top_above(start) - start;
    return (depth > largest_stack ? of_fiber : std::min(depth, detail::heap::longest_copy)) & ~7UL;
  }

  /// Returns how many bytes there were, in whole words.
  std::size_t copy(pid_t tid, std::uintptr_t start, char* into) {
    constexpr std::size_t smallest_page = 4096;
    const std::size_t length = length_from(start);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the stack pointer.
    const iovec from{reinterpret_cast<void*>(start), length};
    if (const std::uintptr_t top = top_above(start); top != top_) readable_from_ = top_ = top;
    // The kernel maps nothing else so near the top of the first thread's stack.
    constexpr std::uintptr_t kept_free = std::uintptr_t{64} << 20U;
    if (start >= readable_from_ || first_top() - start < kept_free) {
      std::memcpy(into, from.iov_base, length);
      return length;
    }
    const iovec to{into, length};
    const long copied = ::syscall(SYS_process_vm_readv, tid, &to, 1, &from, 1, 0);
    if (copied < 0) {
      const std::size_t rest_of_page = std::min(length, smallest_page - start % smallest_page);
      std::memcpy(into, from.iov_base, rest_of_page);
      return rest_of_page;
    }
    if (start + static_cast<std::size_t>(copied) + 8 > readable_from_) readable_from_ = start;
    return static_cast<std::size_t>(copied) & ~7UL;
  }

 private:
  static std::uintptr_t first_top() { return reinterpret_cast<std::uintptr_t>(__libc_stack_end); }

  /// glibc keeps a thread's descriptor at the top of its stack, except for the first.
  static std::uintptr_t top_above(std::uintptr_t start) {
    const std::uintptr_t descriptor = ::pthread_self();
    const std::uintptr_t first = first_top();
    return descriptor - start < first - start ? descriptor : first;
  }

  // All between the two has been read once.
  std::uintptr_t readable_from_ = 0;
  std::uintptr_t top_ = 0;
};

}  // namespace opcore::hook
