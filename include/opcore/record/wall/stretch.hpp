#pragma once

#include <functional>
#include <opcore/model/sample.hpp>
#include <optional>

namespace opcore::detail {

/// Two times on the samples' clock, in nanoseconds.
struct time_span {
  std::uint64_t from = 0;
  std::uint64_t until = 0;
};

/// Time that a thread spent in one state.
struct stretch {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::int32_t cpu = -1;
  thread_state state{};
  /// For one that is held back, since the thread may be renamed meanwhile.
  std::optional<task_id> task{};
  std::optional<stack_id> stack{};
  bool is_estimate = false;   ///< The stack is that of a similar wait.
  bool is_continued = false;  ///< It is the rest of a wait whose beginning has been emitted.
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  /// Of a blocked thread's `length`, the last part, in which it was awake and waited for a CPU.
  std::uint64_t wake_up_delay = 0;
  /// How many samples its time is worth. What is left over goes to the thread's next stretch.
  std::uint64_t count = 0;
  waker_id waker{};

  [[nodiscard]] std::uint64_t end() const { return start + length; }
  [[nodiscard]] std::uint64_t time_asleep() const { return length - wake_up_delay; }
};

using stretch_sink = std::function<void(const stretch&)>;

}  // namespace opcore::detail
