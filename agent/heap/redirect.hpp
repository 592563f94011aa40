#pragma once

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <span>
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
    constexpr int most_aliases = 32;
    void* const target = reinterpret_cast<void*>(real);
    const auto distance =
        reinterpret_cast<ElfW(Addr)>(replacement) - reinterpret_cast<ElfW(Addr)>(real);
    Dl_info found{};
    void* entry = nullptr;
    for (int i = 0; i < most_aliases && !was_refused_ &&
                    ::dladdr1(target, &found, &entry, RTLD_DL_SYMENT) != 0 &&
                    found.dli_saddr == target && entry != nullptr;
         ++i) {
      ElfW(Addr)& value = static_cast<ElfW(Sym)*>(entry)->st_value;
      was_refused_ = !overwrite(value, value + distance);
    }
  }

  [[nodiscard]] bool was_refused() const { return was_refused_; }

 private:
  /// /proc/self/mem writes to a read-only page and leaves the mappings as they are. A hardened
  /// kernel forbids that, and a chroot may have no /proc.
  bool overwrite(ElfW(Addr) & word, ElfW(Addr) value) const {
    if (::syscall(SYS_pwrite64, memory_, &value, sizeof value, &word) > 0) return true;
    const auto address = reinterpret_cast<ElfW(Addr)>(&word);
    char* const page = reinterpret_cast<char*>(&word) - address % ::getauxval(AT_PAGESZ);
    const int protection = protection_of(address);
    if (::mprotect(page, 1, protection | PROT_WRITE) != 0) return false;
    word = value;
    ::mprotect(page, 1, protection);
    return true;
  }

  static int protection_of(ElfW(Addr) address) {
    return ::dl_iterate_phdr(
        [](dl_phdr_info* file, std::size_t /*size*/, void* wanted) {
          const ElfW(Addr) offset = *static_cast<ElfW(Addr)*>(wanted) - file->dlpi_addr;
          for (const ElfW(Phdr) & each : std::span{file->dlpi_phdr, file->dlpi_phnum})
            if (each.p_type == PT_LOAD && offset - each.p_vaddr < each.p_memsz)
              return PROT_READ | ((each.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                     ((each.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
          return 0;
        },
        &address);
  }

  long memory_ = ::syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
  bool was_refused_ = false;
};

}  // namespace opcore::hook
