// libopheap.so, which `operf --heap` preloads. It passes each call on to the allocator that the
// program would have used, and samples the bytes on the way. docs/heap.md gives the method.
#include <malloc.h>

#include <new>

#include "../preloaded.hpp"
#include "python_pools.hpp"
#include "second_allocator.hpp"

namespace opcore::hook {
namespace {

using std::size_t;

void free_before_start(void* block);

/// The C functions that the hook stands in for. The last four are jemalloc's.
constinit struct : standard_functions {
  void* (*valloc)(size_t) = nullptr;
  void* (*pvalloc)(size_t) = nullptr;
  void* (*mallocx)(size_t, int) = nullptr;
  void* (*rallocx)(void*, size_t, int) = nullptr;
  void (*dallocx)(void*, int) = nullptr;
  void (*sdallocx)(void*, size_t, int) = nullptr;
} next{{.free = free_before_start}};

/// C++'s operators, each also in its form for arrays: `_Zna` for `_Znw`, and `_Zda` for `_Zdl`.
enum operator_form : std::uint8_t {
  plain_new,
  nothrow_new,
  aligned_new,
  aligned_nothrow_new,
  plain_delete,
  nothrow_delete,
  sized_delete,
  aligned_delete,
  aligned_nothrow_delete,
  sized_aligned_delete,
  form_count
};
enum object_count : std::uint8_t { one, many };

constexpr std::array<std::array<const char*, 2>, form_count> operator_names{
    {{"_Znwm", "_Znam"},
     {"_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t"},
     {"_ZnwmSt11align_val_t", "_ZnamSt11align_val_t"},
     {"_ZnwmSt11align_val_tRKSt9nothrow_t", "_ZnamSt11align_val_tRKSt9nothrow_t"},
     {"_ZdlPv", "_ZdaPv"},
     {"_ZdlPvRKSt9nothrow_t", "_ZdaPvRKSt9nothrow_t"},
     {"_ZdlPvm", "_ZdaPvm"},
     {"_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t"},
     {"_ZdlPvSt11align_val_tRKSt9nothrow_t", "_ZdaPvSt11align_val_tRKSt9nothrow_t"},
     {"_ZdlPvmSt11align_val_t", "_ZdaPvmSt11align_val_t"}}};

/// All are null in a program that loads its C++ library only later.
constinit std::array<std::array<void*, 2>, form_count> next_operators{};
/// The operators are an allocator's own, which need not call malloc as the C++ library's do.
constinit bool operators_bypass_malloc = false;
constinit bool has_looked = false;

/// All lookups are made at the first call, when there is one thread. A later one would take an
/// error from under the program's `dlerror`. An old `dlsym` allocates, and copes if that fails.
[[gnu::noinline]] void find_allocator() {
  has_looked = true;
  const inside_hook guard;
  find_next(next.free, "free");
  find_next(next.malloc, "malloc");
  find_next(next.calloc, "calloc");
  find_next(next.realloc, "realloc");
  find_next(next.posix_memalign, "posix_memalign");
  find_next(next.aligned_alloc, "aligned_alloc");
  find_next(next.memalign, "memalign");
  find_next(next.valloc, "valloc");
  find_next(next.pvalloc, "pvalloc");
  find_next(next.mallocx, "mallocx");
  if (next.mallocx != nullptr) {
    find_next(next.rallocx, "rallocx");
    find_next(next.dallocx, "dallocx");
    find_next(next.sdallocx, "sdallocx");
  }
  for (size_t i = 0; i < 2 * size_t{form_count} && (i == 0 || next_operators[0][0] != nullptr); ++i)
    find_next(next_operators[i / 2][i % 2], operator_names[i / 2][i % 2]);
  operators_bypass_malloc = file_of(next_operators[plain_new][one]) == file_of(next.malloc);
}

[[gnu::always_inline]] inline void prepare() {
  if (!has_looked) [[unlikely]]
    find_allocator();
}

void free_before_start(void* block) {
  if (has_looked) return;
  find_allocator();
  next.free(block);
}

/// For an allocator that is not the C library's.
void redirect_other_functions(symbol_redirector& symbols) {
  void* const hook = loaded_library(file_name_at(reinterpret_cast<void*>(&find_allocator)));
  const auto take = [&](auto real, const char* name) {
    symbols.redirect(real, reinterpret_cast<decltype(real)>(::dlsym(hook, name)));
  };
  take(next.mallocx, "mallocx");
  take(next.rallocx, "rallocx");
  take(next.dallocx, "dallocx");
  take(next.sdallocx, "sdallocx");
  for (size_t i = 0; operators_bypass_malloc && i < 2 * size_t{form_count}; ++i)
    take(next_operators[i / 2][i % 2], operator_names[i / 2][i % 2]);
  // One that only wraps the C library's must bind to that now, or each block would count twice.
  next.free(next.malloc(1));
  redirect_c_library(symbols);
}

void redirect_allocators() {
  symbol_redirector symbols;
  symbols.redirect(next.free, &::free);
  symbols.redirect(next.realloc, &::realloc);
  symbols.redirect(next.malloc, &::malloc);
  symbols.redirect(next.calloc, &::calloc);
  symbols.redirect(next.posix_memalign, &::posix_memalign);
  symbols.redirect(next.aligned_alloc, &::aligned_alloc);
  symbols.redirect(next.memalign, &::memalign);
  if (file_of(next.free) != file_of(&::gnu_get_libc_version)) redirect_other_functions(symbols);
  if (symbols.was_refused()) writer.shared().is_bypassed = true;
}

[[gnu::constructor]] void at_load() {
  prepare();
  start();
  if (!is_recording) return;
  const inside_hook guard;
  ::pthread_atfork(nullptr, nullptr, after_fork);
  redirect_allocators();
  python::hook_pools(python::PyMem_GetAllocator, python::PyMem_SetAllocator);
}

[[gnu::noinline]] void* allocate_slowly(size_t size) {
  prepare();
  void* block = next.malloc != nullptr ? next.malloc(size) : nullptr;
  consider(block, size);
  return block;
}

[[gnu::noinline]] void free_slowly(void* block) {
  forget(block);
  next.free(block);
}

/// `size` is what the call asks for in all.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline void* pass_on(size_t size, const Function& real, Arguments... given) {
  prepare();
  return counted(size, [&] { return real != nullptr ? real(given...) : nullptr; });
}

size_t alignment_in() { return 0; }
size_t alignment_in(const std::nothrow_t* /*tag*/) { return 0; }
template <class... Rest>
size_t alignment_in(std::align_val_t alignment, Rest... /*tag*/) {
  return static_cast<size_t>(alignment);
}

/// The operator of a C++ library that was loaded after the start.
void* late_operator(const char* name, const void* caller) {
  for (const char* library : {file_name_at(caller), "libstdc++.so.6", "libc++.so.1"}) {
    void* handle = loaded_library(library);
    void* found = handle != nullptr ? ::dlsym(handle, name) : nullptr;
    if (found != nullptr && file_of(found) != file_of(&late_operator)) return found;
  }
  std::abort();  // As when an exception finds no handler.
}

/// `std::nothrow` is passed as a pointer, which is how a reference is.
template <class... Arguments>
[[gnu::always_inline]] inline void* allocate_object(operator_form form, object_count count,
                                                    size_t size, Arguments... given) {
  using function = void* (*)(size_t, Arguments...);
  prepare();
  void* real = next_operators[form][count];
  if (real == nullptr) [[unlikely]] {
    // This is what any C++ library does. Only a failure needs it, to call the handler or throw.
    const size_t alignment = alignment_in(given...);
    const size_t least = std::max<size_t>(size, 1);
    if (void* block = alignment != 0 ? ::memalign(alignment, least) : ::malloc(least)) return block;
    real = late_operator(operator_names[form][count], __builtin_return_address(0));
  }
  if (!operators_bypass_malloc) return reinterpret_cast<function>(real)(size, given...);
  return counted(size, [&] { return reinterpret_cast<function>(real)(size, given...); });
}

template <class... Arguments>
[[gnu::always_inline]] inline void free_object(operator_form form, object_count count, void* block,
                                               Arguments... given) {
  prepare();
  void* real = next_operators[form][count];
  if (real == nullptr) [[unlikely]]
    return ::free(block);
  if (operators_bypass_malloc && this_process.blocks.may_hold(block)) forget(block);
  reinterpret_cast<void (*)(void*, Arguments...)>(real)(block, given...);
}

}  // namespace
}  // namespace opcore::hook

using namespace opcore::hook;
using std::align_val_t;
using std::nothrow_t;

#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t size) noexcept {
  if (size >= this_thread.countdown) [[unlikely]]
    return allocate_slowly(size);
  this_thread.countdown -= size;
  return next.malloc(size);
}

void free(void* block) noexcept {
  if (this_process.blocks.may_hold(block)) [[unlikely]]
    return free_slowly(block);
  next.free(block);
}

void* calloc(size_t count, size_t size) noexcept {
  python::note_call_of_calloc(__builtin_return_address(0));
  return pass_on(count * size, next.calloc, count, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return pass_on(size, next.aligned_alloc, alignment, size);
}
void* memalign(size_t alignment, size_t size) noexcept {
  return pass_on(size, next.memalign, alignment, size);
}
void* valloc(size_t size) noexcept { return pass_on(size, next.valloc, size); }
void* pvalloc(size_t size) noexcept { return pass_on(size, next.pvalloc, size); }

int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  prepare();
  return counted_into(result, size, [&] { return next.posix_memalign(result, alignment, size); });
}

// The C library's reallocarray calls this.
void* realloc(void* block, size_t size) noexcept {
  prepare();
  return resized(block, size, [&] { return next.realloc(block, size); });
}

// A library may call these wherever they are defined, so they must work without their allocator.
void* mallocx(size_t size, int flags) noexcept {
  constexpr int logarithm_of_alignment = 0x3f;
  constexpr int zeroed = 0x40;
  prepare();
  if (next.mallocx != nullptr) return pass_on(size, next.mallocx, size, flags);
  void* block = memalign(size_t{1} << (flags & logarithm_of_alignment), size);
  return block != nullptr && (flags & zeroed) != 0 ? std::memset(block, 0, size) : block;
}
void free_sized(void* block, size_t /*size*/) noexcept { free(block); }
void free_aligned_sized(void* block, size_t /*alignment*/, size_t /*size*/) noexcept {
  free(block);
}
void dallocx(void* block, int flags) noexcept {
  forget(block);
  prepare();
  next.dallocx != nullptr ? next.dallocx(block, flags) : next.free(block);
}
void sdallocx(void* block, size_t size, int flags) noexcept {
  forget(block);
  prepare();
  next.sdallocx != nullptr ? next.sdallocx(block, size, flags) : next.free(block);
}
void* rallocx(void* block, size_t size, int flags) noexcept {
  prepare();
  return resized(block, size, [&] {
    return next.rallocx != nullptr ? next.rallocx(block, size, flags) : next.realloc(block, size);
  });
}

}  // extern "C"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPCORE_OPERATORS(NEW, DELETE, count)                                                       \
  void* NEW(size_t size) { return allocate_object(plain_new, count, size); }                       \
  void* NEW(size_t size, const nothrow_t& tag) noexcept {                                          \
    return allocate_object(nothrow_new, count, size, &tag);                                        \
  }                                                                                                \
  void* NEW(size_t size, align_val_t to) { return allocate_object(aligned_new, count, size, to); } \
  void* NEW(size_t size, align_val_t to, const nothrow_t& tag) noexcept {                          \
    return allocate_object(aligned_nothrow_new, count, size, to, &tag);                            \
  }                                                                                                \
  void DELETE(void* block) noexcept { free_object(plain_delete, count, block); }                   \
  void DELETE(void* block, const nothrow_t& tag) noexcept {                                        \
    free_object(nothrow_delete, count, block, &tag);                                               \
  }                                                                                                \
  void DELETE(void* block, size_t size) noexcept {                                                 \
    free_object(sized_delete, count, block, size);                                                 \
  }                                                                                                \
  void DELETE(void* block, align_val_t to) noexcept {                                              \
    free_object(aligned_delete, count, block, to);                                                 \
  }                                                                                                \
  void DELETE(void* block, align_val_t to, const nothrow_t& tag) noexcept {                        \
    free_object(aligned_nothrow_delete, count, block, to, &tag);                                   \
  }                                                                                                \
  void DELETE(void* block, size_t size, align_val_t to) noexcept {                                 \
    free_object(sized_aligned_delete, count, block, size, to);                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

OPCORE_OPERATORS(operator new, operator delete, one)
OPCORE_OPERATORS(operator new[], operator delete[], many)
#pragma GCC visibility pop
