#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <opcore/base/address.hpp>
#include <opcore/base/ids.hpp>
#include <string>

namespace opcore {

/// A place in code. For a caller it lies inside the call instruction, one byte before the return
/// address, so every frame is looked up in the same way.
struct frame {
  image_id image{};
  file_offset offset{};

  friend bool operator==(frame, frame) = default;
};

/// A thread as it was at some moment. A thread that is renamed or calls exec is a new task.
struct task {
  std::int32_t pid = -1;
  std::int32_t tid = -1;
  std::string comm{};
  image_id app = image_id::unknown;  ///< The process's executable.
  std::string host{};
  std::string cgroup{};
  std::string cmdline{};  ///< The process's arguments, with spaces between them.

  friend auto operator<=>(const task&, const task&) = default;
};

/// Whose code the CPU was running. The numbers are stored in recordings.
enum class cpu_mode : std::uint8_t { user = 0, kernel = 1 };
/// Only `operf --wall` samples threads that wait: for an event, or (`runnable`) for a CPU. An
/// `idle` thread was blocked throughout a recording in which others ran.
enum class thread_state : std::uint8_t { running = 0, blocked = 1, runnable = 2, idle = 3 };

namespace detail {
/// As the key `state` and the exports spell them.
inline constexpr std::array state_names{"running", "blocked", "runnable", "idle"};
}  // namespace detail

/// Who or what ended a wait.
struct waker {
  /// The numbers are stored in recordings.
  enum class kind : std::uint8_t { unknown = 0, thread = 1, exit = 2, timer = 3, interrupt = 4 };

  kind is{};
  task_id task{};    ///< For a thread, and for one that woke another by its exit.
  stack_id stack{};  ///< Empty unless the thread was being recorded.

  friend auto operator<=>(const waker&, const waker&) = default;
};

/// The bytes that all recorded processes had allocated and not freed, at one moment.
struct heap_size {
  std::uint64_t time = 0;
  std::uint64_t bytes = 0;
};

/// One sample, or `count` equal ones. The ids refer to the source's catalog.
struct sample {
  stack_id stack{};
  task_id task{};
  event_id event{};
  std::int32_t cpu = -1;   ///< -1 if it was not recorded.
  std::uint64_t time = 0;  ///< Nanoseconds since the recording began.
  std::uint64_t count = 1;
  std::uint64_t weight = 1;  ///< The sum of their periods.
  cpu_mode mode = cpu_mode::user;
  thread_state state = thread_state::running;
  /// It is no point in time, but covers `weight` nanoseconds from `time` on, as a wait does.
  bool lasts = false;
  /// For an event that `states_error`: the variance of `weight`, as a share of its square, is
  /// 2^((1 - precision) / 8). 255 means exact.
  std::uint8_t precision = 0;
  waker_id waker{};  ///< For blocked time.

  friend bool operator==(const sample&, const sample&) = default;
};

namespace detail {

inline constexpr std::uint8_t exact_precision = 255;

/// For a relative variance from 0 to 1. It is never 0, which is left to samples without a stated
/// error.
inline std::uint8_t precision_of(double relative_variance) {
  if (relative_variance <= 0) return exact_precision;
  return static_cast<std::uint8_t>(std::clamp(1.5 - 8 * std::log2(relative_variance), 1.0, 255.0));
}

inline double relative_variance(std::uint8_t precision) {
  return precision == exact_precision ? 0 : std::exp2((1 - precision) / 8.0);
}

}  // namespace detail

}  // namespace opcore
