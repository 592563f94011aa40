#pragma once

#include "exported_symbols.hpp"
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

using accessor = void (*)(int domain, allocator*);

/// Call only while Python starts.
inline void hook_pools(accessor get, accessor set) {
  constexpr std::array domains{1, 2};  // PYMEM_DOMAIN_MEM and PYMEM_DOMAIN_OBJ.
  // None is used twice: what has replaced a hook of ours may still call it.
  static constinit std::array<allocator, 8> originals{};
  static constinit std::atomic<std::size_t> used = 0;
  if (get == nullptr || set == nullptr) return;
  for (const int domain : domains) {
    allocator present{};
    get(domain, &present);
    if (present.malloc == nullptr || present.malloc == allocate) continue;
    const std::size_t slot = used++;
    if (slot >= originals.size()) return;
    originals[slot] = present;
    allocator ours{&originals[slot], allocate, allocate_zeroed, resize, release};
    set(domain, &ours);
  }
}

/// Hooks the pools if `caller` is in Python. One that needs no second look is put in `harmless`.
[[gnu::noinline]] inline void look_at(void* caller, std::atomic<void*>& harmless) {
  if (!has_started) return;
  if (is_recording && !sees_python_pools) {
    const inside_hook guard;
    const exported_symbols file{caller};
    if (const auto set = file.find<accessor>("PyMem_SetAllocator"))
      return hook_pools(file.find<accessor>("PyMem_GetAllocator"), set);
  }
  harmless.store(caller, std::memory_order_relaxed);
}

/// Python may be loaded after the hook, and `-X dev` and PYTHONMALLOC replace its allocators. It
/// calls calloc after both, as it makes its first objects.
[[gnu::always_inline]] inline void note_call_of_calloc(void* caller) {
  static constinit std::array<std::atomic<void*>, 251> harmless{};
  std::atomic<void*>& known = harmless[reinterpret_cast<std::uintptr_t>(caller) % harmless.size()];
  if (known.load(std::memory_order_relaxed) != caller) [[unlikely]]
    look_at(caller, known);
}

}  // namespace opcore::hook::python
