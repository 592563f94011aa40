#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace opcore::detail {

/// `reserve`, for a string or vector that is about to be filled. It asks for huge pages, since the
/// faults on small ones can take longer than the filling.
template <class Buffer>
void reserve_large(Buffer& buffer, std::size_t count) {
  constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20U;
  buffer.reserve(count);
  char* start = reinterpret_cast<char*>(buffer.data());
  const std::size_t size = count * sizeof(*buffer.data());
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % huge_page;
  if (size >= skipped + huge_page)
    ::madvise(start + skipped, (size - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace opcore::detail
