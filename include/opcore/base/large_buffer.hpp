#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>

namespace opcore::detail {

/// Faults on small pages can take longer than filling them, and scattered reads miss the TLB.
inline void ask_for_huge_pages(void* start, std::size_t size) {
  constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20U;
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
    Value* start = std::allocator<Value>{}.allocate(count);
    ask_for_huge_pages(start, count * sizeof(Value));
    return start;
  }
  void deallocate(Value* start, std::size_t count) {
    std::allocator<Value>{}.deallocate(start, count);
  }
  bool operator==(const large_allocator&) const = default;
};

}  // namespace opcore::detail
