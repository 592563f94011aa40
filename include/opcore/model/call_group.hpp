#pragma once

#include <opcore/model/sample.hpp>

namespace opcore::detail {

/// Nanoseconds that a thread loses at a probe, roughly, in a virtual machine.
inline constexpr std::uint64_t probe_hit_cost = 7000;

/// The image of the frames that stand for USDT markers.
inline constexpr const char* marker_image = "[marker]";

/// Calls of one probed function, from one place in one thread, that took about equally long.
struct call_group {
  stack_id stack{};  ///< The function's entry, or the marker, below its caller.
  task_id task{};
  std::uint64_t calls = 0;
  bool is_timed = false;    ///< False for calls whose end was not seen.
  std::uint64_t total = 0;  ///< Nanoseconds, as is `longest`.
  std::uint64_t longest = 0;
  /// The part of `total` that was spent in further calls of the function, which have it too.
  std::uint64_t recursive = 0;
};

}  // namespace opcore::detail
