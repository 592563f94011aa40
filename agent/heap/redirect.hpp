#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <type_traits>

#include "next_allocator.hpp"

namespace opcore::hook {

/// Preloading wins only the lookups that begin with the program. Others go straight to the
/// allocator's own file: those of a library that is loaded with `RTLD_DEEPBIND`, and `dlsym` with
/// the C library's handle. A `free` that is found so would make its block look like a leak.
///
/// So this changes that file's symbols, in this process's memory, to lead to the hook as well. The
/// hook passes each call on to the function that the symbol had, so the program's result is the
/// same.
class symbol_redirector {
 public:
  symbol_redirector() = default;
  symbol_redirector(const symbol_redirector&) = delete;
  ~symbol_redirector() { ::syscall(SYS_close, memory_); }

  /// For `real`, and each of its aliases. `real` may be null.
  template <class Function>
  void redirect(Function real, std::type_identity_t<Function> replacement) {
    constexpr int most_aliases = 16;
    void* const target = reinterpret_cast<void*>(real);
    Dl_info found{};
    void* entry = nullptr;
    for (int i = 0; i < most_aliases && ::dladdr1(target, &found, &entry, RTLD_DL_SYMENT) != 0 &&
                    found.dli_saddr == target && entry != nullptr;
         ++i) {
      const ElfW(Addr)& value = static_cast<const ElfW(Sym)*>(entry)->st_value;
      const ElfW(Addr) moved =
          value + reinterpret_cast<ElfW(Addr)>(replacement) - reinterpret_cast<ElfW(Addr)>(real);
      if (::syscall(SYS_pwrite64, memory_, &moved, sizeof moved, &value) < 0) return;
    }
  }

 private:
  // Unlike mprotect, it writes to a read-only page and leaves the mappings as they are.
  long memory_ = ::syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
};

}  // namespace opcore::hook
