#pragma once

#include "redirect.hpp"
#include "sampler.hpp"

// A program with another allocator, such as jemalloc, still has the C library's. A library that is
// loaded with `RTLD_DEEPBIND` uses that one, and its blocks must go back to it.
namespace opcore::hook {

inline void redirect_c_library(symbol_redirector& symbols) {
  using std::size_t;
  static constinit standard_functions own;
  void* const library =
      loaded_library(file_name_at(reinterpret_cast<void*>(&::gnu_get_libc_version)));
  const auto take = [&]<class Function>(Function& real, const char* name, auto stand_in) {
    real = reinterpret_cast<Function>(::dlsym(library, name));
    if (file_of(real) != file_of(&redirect_c_library)) symbols.redirect(real, stand_in);
  };
  take(own.free, "free", [](void* block) {
    if (this_process.blocks.may_hold(block)) forget(block);
    own.free(block);
  });
  take(own.realloc, "realloc", [](void* block, size_t size) {
    return resized(block, size, [&] { return own.realloc(block, size); });
  });
  take(own.malloc, "malloc",
       [](size_t size) { return counted(size, [&] { return own.malloc(size); }); });
  take(own.calloc, "calloc", [](size_t count, size_t size) {
    return counted(count * size, [&] { return own.calloc(count, size); });
  });
  take(own.posix_memalign, "posix_memalign", [](void** result, size_t alignment, size_t size) {
    return counted_into(result, size, [&] { return own.posix_memalign(result, alignment, size); });
  });
  take(own.memalign, "memalign", [](size_t alignment, size_t size) {
    return counted(size, [&] { return own.memalign(alignment, size); });
  });
  take(own.aligned_alloc, "aligned_alloc", [](size_t alignment, size_t size) {
    return counted(size, [&] { return own.aligned_alloc(alignment, size); });
  });
}

}  // namespace opcore::hook
