#pragma once

#include "sampler.hpp"

// CPython takes objects of up to 512 bytes from pools of its own, and not from malloc. Its C API
// lets a tool stand in front of those, as tracemalloc does.
namespace opcore::hook::python {

/// `PyMemAllocatorEx`, which is the same since Python 3.5.
struct allocator {
  void* context;
  void* (*malloc)(void*, std::size_t);
  void* (*calloc)(void*, std::size_t, std::size_t);
  void* (*realloc)(void*, void*, std::size_t);
  void (*free)(void*, void*);
};

extern "C" [[gnu::weak, gnu::visibility("default")]] void PyMem_GetAllocator(int, allocator*);
extern "C" [[gnu::weak, gnu::visibility("default")]] void PyMem_SetAllocator(int, allocator*);

inline const allocator& real(void* context) { return *static_cast<const allocator*>(context); }

inline void* allocate(void* next, std::size_t size) {
  if (!sees_python_pools) [[unlikely]]
    sees_python_pools = true;
  return counted(size, [&] { return real(next).malloc(real(next).context, size); });
}

inline void* allocate_zeroed(void* next, std::size_t count, std::size_t size) {
  return counted(count * size, [&] { return real(next).calloc(real(next).context, count, size); });
}

inline void* resize(void* next, void* block, std::size_t size) {
  return resized(block, size, [&] { return real(next).realloc(real(next).context, block, size); });
}

inline void release(void* next, void* block) {
  if (this_process.blocks.may_hold(block)) forget(block);
  real(next).free(real(next).context, block);
}

/// Call before Python starts. It undoes this if PYTHONMALLOC or `-X dev` chooses an allocator.
inline void hook_pools() {
  constexpr int first_domain = 1;  // PYMEM_DOMAIN_MEM, which PYMEM_DOMAIN_OBJ follows.
  static constinit std::array<allocator, 2> originals{};
  if (PyMem_GetAllocator == nullptr || PyMem_SetAllocator == nullptr) return;
  int domain = first_domain;
  for (allocator& original : originals) {
    PyMem_GetAllocator(domain, &original);
    allocator ours{&original, allocate, allocate_zeroed, resize, release};
    if (original.malloc != nullptr) PyMem_SetAllocator(domain, &ours);
    ++domain;
  }
}

}  // namespace opcore::hook::python
