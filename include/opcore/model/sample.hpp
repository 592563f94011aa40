#pragma once

#include <array>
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

  friend bool operator==(const sample&, const sample&) = default;
};

}  // namespace opcore
