#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

// The shared memory through which the heap hook (agent/heap/) hands samples to the recorder. The
// hook includes this file too, so it must need nothing of the C++ library at run time.
namespace opcore::detail::heap {

/// Holds `SEGMENT:PID`: a System V segment, and the recorder that made it.
inline constexpr const char* channel_variable = "OPCORE_HEAP";

// The registers that a callee preserves, and the stack pointer and program counter. The bits are
// those of asm/perf_regs.h.
#if defined(__aarch64__)
inline constexpr std::uint64_t register_mask = 0x1'fff8'0000;
inline constexpr std::size_t stack_pointer_position = 12;
#else
inline constexpr std::uint64_t register_mask = 0xf0'01c2;
inline constexpr std::size_t stack_pointer_position = 2;
#endif
using register_values = std::array<std::uint64_t, __builtin_popcountll(register_mask)>;

struct message {
  enum class kind : std::uint32_t {
    started,        ///< The hook works in this process.
    own_allocator,  ///< It is loaded, but the program's allocations do not pass through it.
    allocated,      ///< `register_values` and a copy of the stack follow.
    freed
  };

  std::uint32_t length = sizeof(message);  ///< With all that follows; a multiple of 8.
  kind says{};
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::uint64_t time = 0;
  std::uint64_t block = 0;  ///< A number that no other block of the recording has.
  std::uint64_t size = 0;
  std::uint64_t interval = 0;  ///< The mean number of bytes between samples; 1 for all blocks.
  /// If its thread waits until it has been read: `channel::impatient_writers` before it, plus 1.
  std::uint32_t waits = 0;
  std::uint32_t sees_python_pools = 0;  ///< 1 if Python's small objects pass through the hook.
};

inline constexpr std::size_t longest_copy = std::size_t{256} << 10U;
inline constexpr std::size_t longest_message =
    sizeof(message) + sizeof(register_values) + longest_copy;

/// A ring buffer with many writers, in many processes, and one reader.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each side has its own cache lines.
struct channel {
  static constexpr std::size_t capacity = std::size_t{4} << 20U;

  std::uint64_t fixed_interval;  ///< 0 lets the hook adapt it.
  std::atomic<bool> is_closed;
  std::atomic<bool> is_behind;     ///< The recorder needs time, and writers are to wait.
  std::atomic<bool> reads_python;  ///< It reads Python's frames, while the thread waits.
  std::atomic<bool> has_python;    ///< It has seen a process load Python.
  std::atomic<bool> has_lost_messages;
  std::atomic<bool> is_bypassed;                 ///< A lookup of `free` can pass the hook by.
  std::atomic<bool> has_hidden_process;          ///< One was forked into another pid namespace.
  std::atomic<std::uint32_t> impatient_writers;  ///< Counts those that gave up waiting.

  /// Robust, so that a writer may be killed at any point. It guards the fields up to `head`.
  alignas(64) pthread_mutex_t writing;
  std::uint64_t interval;       ///< As adapted.
  std::uint64_t bytes_sampled;  ///< Roughly all that was allocated.
  std::uint64_t last_sample;    ///< Its time.
  std::atomic<std::uint64_t> head;
  std::atomic<std::uint32_t> bell;  ///< A futex that wakes the reader.

  alignas(64) std::atomic<std::uint64_t> tail;
  std::atomic<std::uint32_t> passes;      ///< A futex that the reader raises, at least every 20 ms.
  std::atomic<std::uint32_t> stalled_at;  ///< What `passes` was when a writer last gave up.

  /// A message never wraps around: it runs on past `capacity`, and the start of the ring is skipped
  /// by as much.
  alignas(64) std::array<char, capacity + longest_message> data;

  char* at(std::uint64_t position) { return &data[position % capacity]; }
};

/// Raises a futex, and wakes all who wait for that.
inline void raise(std::atomic<std::uint32_t>& word) {
  ++word;
  ::syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

/// Returns when `word` is no longer `seen`, after 20 ms, or for a signal.
inline void wait_briefly(std::atomic<std::uint32_t>& word, std::uint32_t seen) {
  const timespec longest{0, 20'000'000};
  ::syscall(SYS_futex, &word, FUTEX_WAIT, seen, &longest, nullptr, 0);
}

}  // namespace opcore::detail::heap
