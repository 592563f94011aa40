#pragma once

#include <opcore/model/sample.hpp>

namespace opcore::detail {

/// Calls of one probed function, from one place in one thread, that took about equally long.
struct call_group {
  stack_id stack{};  ///< The function's entry, or the marker, below its caller.
  task_id task{};
  std::uint64_t calls = 0;
  bool is_timed = false;    ///< False for calls whose end was not seen.
  std::uint64_t total = 0;  ///< Nanoseconds, as is `longest`.
  std::uint64_t longest = 0;
  bool is_nested = false;  ///< Within a call of the same function, whose time includes theirs.
};

}  // namespace opcore::detail
