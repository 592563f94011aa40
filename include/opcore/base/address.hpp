#pragma once

#include <compare>
#include <cstdint>

namespace opcore {
namespace detail {

/// A byte position in one address space. Positions in different spaces do not mix.
template <class Space>
struct position {
  std::uint64_t value = 0;

  friend constexpr auto operator<=>(position, position) = default;
  friend constexpr position operator+(position at, std::uint64_t n) { return {at.value + n}; }
  friend constexpr position operator-(position at, std::uint64_t n) { return {at.value - n}; }
  friend constexpr std::uint64_t operator-(position a, position b) { return a.value - b.value; }
};

struct process_space;
struct file_space;
struct link_space;

/// Where code was in the profiled process.
using runtime_address = position<process_space>;

}  // namespace detail

/// Where code is in its image's file. It does not change from run to run.
using file_offset = detail::position<detail::file_space>;

/// Where the linker put code: the address that symbol tables, DWARF and disassemblers use.
using elf_address = detail::position<detail::link_space>;

}  // namespace opcore
