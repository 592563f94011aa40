#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <tuple>

// Neither is in every C library.
extern "C" [[gnu::weak]] const char* gnu_get_libc_version() noexcept;
#pragma weak dladdr1
// NOLINTBEGIN(bugprone-reserved-identifier): the marks of a sanitizer's runtime, and of Go's.
extern "C" [[gnu::weak]] void __sanitizer_set_report_path(const char*);
extern "C" [[gnu::weak]] void _cgo_topofstack();
// NOLINTEND(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] int Py_IsInitialized();

namespace opcore::hook {

/// What every allocator has.
struct standard_functions {
  void (*free)(void*) = nullptr;
  void* (*malloc)(std::size_t) = nullptr;
  void* (*calloc)(std::size_t, std::size_t) = nullptr;
  void* (*realloc)(void*, std::size_t) = nullptr;
  int (*posix_memalign)(void**, std::size_t, std::size_t) = nullptr;
  void* (*aligned_alloc)(std::size_t, std::size_t) = nullptr;
  void* (*memalign)(std::size_t, std::size_t) = nullptr;
};

/// The definition that the program would have used without the hook; null if there is none.
template <class Function>
void find_next(Function& slot, const char* name) {
  slot = reinterpret_cast<Function>(::dlsym(RTLD_NEXT, name));
  // The program must not find our error. A lookup that succeeds clears it. `dlerror` would too, but
  // it translates the text, under a lock that the caller of malloc may hold.
  if (slot == nullptr) std::ignore = ::dlsym(RTLD_NEXT, "malloc");
}

template <class Function>
const void* file_of(Function function) {
  Dl_info found{};
  return ::dladdr(reinterpret_cast<void*>(function), &found) != 0 ? found.dli_fbase : nullptr;
}

/// A handle for `dlsym`; null unless the library is loaded.
inline void* loaded_library(const char* name) {
  return name != nullptr ? ::dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

inline const char* file_name_at(const void* address) {
  Dl_info found{};
  return ::dladdr(address, &found) != 0 ? found.dli_fname : nullptr;
}

/// Whether some file before the hook, such as the executable, defines `name`.
inline bool is_shadowed(const char* name) {
  Dl_info found{};
  void* entry = nullptr;
  // An executable that takes a function's address has an undefined symbol with an address.
  return ::dladdr1(::dlsym(RTLD_DEFAULT, name), &found, &entry, RTLD_DL_SYMENT) != 0 &&
         found.dli_fbase != file_of(&is_shadowed) && entry != nullptr &&
         static_cast<const ElfW(Sym)*>(entry)->st_shndx != SHN_UNDEF;
}

/// The channel's mutex is glibc's.
inline bool has_glibc() { return gnu_get_libc_version != nullptr; }

inline bool is_python() { return Py_IsInitialized != nullptr; }

/// Whether the hook would miss allocations or, worse, frees.
inline bool has_own_allocator() {
  return __sanitizer_set_report_path != nullptr || _cgo_topofstack != nullptr ||
         is_shadowed("malloc") || is_shadowed("free") || is_shadowed("realloc");
}

}  // namespace opcore::hook
