#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace opcore::detail {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Faults on small pages can take longer than filling them, and scattered reads miss the TLB.
inline void ask_for_huge_pages(void* start, std::size_t size) {
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % huge_page;
  if (size >= skipped + huge_page)
    ::madvise(static_cast<char*>(start) + skipped, (size - skipped) / huge_page * huge_page,
              MADV_HUGEPAGE);
}

/// `reserve`, for a string or vector that is about to be filled.
template <class Buffer>
void reserve_large(Buffer& buffer, std::size_t count) {
  buffer.reserve(count);
  ask_for_huge_pages(buffer.data(), count * sizeof(*buffer.data()));
}

/// For a table that may grow to many megabytes and is read all over.
template <class Value>
struct large_allocator {
  using value_type = Value;

  large_allocator() = default;
  template <class Other>
  large_allocator(const large_allocator<Other>& /*other*/) {}

  Value* allocate(std::size_t count) {
    if (!is_large(count)) return std::allocator<Value>{}.allocate(count);
    if (count > PTRDIFF_MAX / 2 / sizeof(Value)) throw std::bad_alloc{};
    const std::size_t size = (count * sizeof(Value) + huge_page - 1) / huge_page * huge_page;
    void* start = ::operator new (size, std::align_val_t{huge_page});
    ask_for_huge_pages(start, size);
    return static_cast<Value*>(start);
  }
  void deallocate(Value* start, std::size_t count) {
    if (!is_large(count)) return std::allocator<Value>{}.deallocate(start, count);
    ::operator delete (start, std::align_val_t{huge_page});
  }
  static bool is_large(std::size_t count) { return count * sizeof(Value) >= huge_page / 2; }
  bool operator==(const large_allocator&) const = default;
};

template <class Value>
using large_vector = std::vector<Value, large_allocator<Value>>;

}  // namespace opcore::detail
