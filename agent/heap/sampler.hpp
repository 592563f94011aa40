#pragma once

#include "block_table.hpp"
#include "channel_writer.hpp"
#include "intervals.hpp"
#include "next_allocator.hpp"
#include "stack_copy.hpp"

// What happens for the few allocations that are sampled, and for their frees.
namespace opcore::hook {

inline constexpr std::uint64_t never = UINT64_MAX;

struct thread_state {
  /// An allocation of fewer bytes than this only lowers it. All others go to `consider`.
  std::uint64_t countdown = 0;
  std::uint32_t considered = 0;  ///< How many have.
  bool is_in_hook = false;
  pid_t pid = 0;  ///< If it is not the process's, the fields below are a parent's, or unset.
  pid_t tid = 0;
  std::uint64_t interval = 0;  ///< That with which the countdown was drawn.
  std::uint64_t random = 0;
  stack_copier stack;
};

/// A forked child finds all of it zero. No machine has larger pages than this alignment.
struct alignas(65536) process_state {
  block_table blocks;
  std::atomic<pid_t> pid = 0;  ///< -1 if the process cannot be recorded.
};

// Any other model of TLS may call malloc.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local thread_state this_thread;
inline constinit process_state this_process;
inline constinit channel_writer writer;
inline constinit bool has_started = false;
inline constinit bool is_recording = false;
inline constinit std::atomic<bool> sees_python_pools = false;

/// Keeps what the hook itself does from being sampled, and from changing errno.
class inside_hook {
 public:
  inside_hook() { this_thread.is_in_hook = true; }
  inside_hook(const inside_hook&) = delete;
  ~inside_hook() {
    this_thread.is_in_hook = was_inside_;
    errno = errno_;
  }

 private:
  bool was_inside_ = this_thread.is_in_hook;
  int errno_ = errno;
};

inline void draw_countdown() {
  thread_state& self = this_thread;
  self.interval = present_interval(writer.shared());
  self.countdown = self.interval == 1 ? 0 : draw_gap(self.random, self.interval);
}

/// Gives a new thread, or that of a forked child, its ids and random numbers of its own.
inline bool prepare_thread() {
  thread_state& self = this_thread;
  if (this_process.pid == 0) {
    find_clock_offset();
    this_process.pid = writer.has_left_namespace() ? -1 : static_cast<pid_t>(::syscall(SYS_getpid));
    if (this_process.pid < 0) writer.shared().has_hidden_process = true;
  }
  if (self.pid != this_process.pid) {
    self.pid = this_process.pid;
    self.tid = static_cast<pid_t>(::syscall(SYS_gettid));
    self.random = now() ^ static_cast<std::uint64_t>(self.tid) << 40U;
    draw_countdown();
  }
  return self.pid > 0;
}

inline message message_of(message::kind says) {
  return {.says = says, .pid = this_thread.pid, .tid = this_thread.tid};
}

/// Call when the process has one thread. Before the C library has its environment, it does nothing.
inline void start() {
  if (has_started || environ == nullptr) return;
  has_started = true;
  const inside_hook guard;
  if (!has_glibc() || !writer.attach() || !writer.is_open() ||
      ::madvise(&this_process, sizeof this_process, MADV_WIPEONFORK) != 0 || !prepare_thread())
    return;
  has_true_clock = file_of(&::clock_gettime) == file_of(&::gnu_get_libc_version);
  is_recording = !has_own_allocator();
  writer.send(message_of(is_recording ? message::kind::started : message::kind::own_allocator));
}

/// Children that shared a countdown would all sample the same allocation. And a child may go on to
/// forbid itself the system calls that this makes.
inline void after_fork() {
  const inside_hook guard;
  if (writer.is_open()) prepare_thread();
}

[[gnu::noinline]] inline void report_free(std::uint64_t number) {
  const inside_hook guard;
  if (!writer.is_open() || !prepare_thread()) return;
  message freed = message_of(message::kind::freed);
  freed.block = number;
  writer.send(freed);
}

inline void track(const void* block, std::uint64_t number) {
  const inside_hook guard;
  if (!this_process.blocks.insert(block, number)) writer.note_loss();
}

/// Takes a block out of the table, and gives its number; 0 if it was not sampled.
[[gnu::noinline]] inline std::uint64_t untrack(const void* block) {
  if (block == nullptr || this_process.blocks.surely_lacks(block)) return 0;
  // A signal handler must not wait for a lock that its own thread may hold.
  if (this_thread.is_in_hook) return writer.note_loss();
  const inside_hook guard;
  return this_process.blocks.remove(block);
}

/// Call before a block goes back to the allocator, which may hand it to another thread at once.
[[gnu::noinline]] inline void forget(const void* block) {
  if (const std::uint64_t number = untrack(block)) report_free(number);
}

[[gnu::noinline]] inline void take_sample(const void* block, std::size_t size) {
  // It may have been freed by a function that has no hook.
  if (!this_process.blocks.surely_lacks(block))
    if (const std::uint64_t number = this_process.blocks.remove(block)) report_free(number);
  detail::heap::register_values registers;
  read_registers(registers);
  const std::uintptr_t sp = registers[detail::heap::stack_pointer_position];
  channel& shared = writer.shared();
  message head = message_of(message::kind::allocated);
  head.size = size;
  head.interval = this_thread.interval;
  if (shared.has_python || (shared.reads_python && is_python()))
    head.waits = shared.impatient_writers + 1;
  head.sees_python_pools = sees_python_pools ? 1 : 0;
  const std::uint64_t end =
      writer.send(head, sizeof registers + stack_copier::length_from(sp), [&](char* into) {
        std::memcpy(into, &registers, sizeof registers);
        const std::size_t copied = this_thread.stack.copy(head.tid, sp, into + sizeof registers);
        adapt_interval(shared, head, copied);
        return sizeof registers + copied;
      });
  if (end == 0) return;
  track(block, head.block);
  if (head.waits != 0) writer.wait_until_read(end);
}

/// For an allocation that has reached the countdown. `block` is null if it failed.
[[gnu::noinline]] inline void consider(const void* block, std::size_t size) {
  thread_state& self = this_thread;
  if (self.is_in_hook) return;
  ++self.considered;
  start();
  const inside_hook guard;
  if (!is_recording || !writer.is_open() || !prepare_thread()) {
    self.countdown = has_started ? never : 0;
  } else if (size < self.countdown) {
    self.countdown -= size;  // It has only now been drawn.
  } else {
    if (block != nullptr) take_sample(block, size);
    draw_countdown();
  }
}

/// Counts what `allocate()` gives, unless that has passed through another hook on its way.
template <class Allocate>
[[gnu::always_inline]] inline void* counted(std::size_t size, Allocate allocate) {
  thread_state& self = this_thread;
  const std::uint64_t countdown = self.countdown;
  const std::uint32_t considered = self.considered;
  void* block = allocate();
  if (block == nullptr || self.countdown != countdown || self.considered != considered)
    return block;
  if (size < countdown) [[likely]] {
    self.countdown = countdown - size;
  } else {
    consider(block, size);
  }
  return block;
}

/// The same for a call that stores the block in `result`, and returns 0 or an error number.
template <class Allocate>
[[gnu::always_inline]] inline int counted_into(void** result, std::size_t size, Allocate allocate) {
  int failure = 0;
  counted(size, [&] {
    failure = allocate();
    return failure == 0 ? *result : nullptr;
  });
  return failure;
}

/// The same for a call that frees `old`, unless it fails.
template <class Resize>
[[gnu::always_inline]] inline void* resized(const void* old, std::size_t size, Resize resize) {
  const std::uint64_t number = this_process.blocks.may_hold(old) ? untrack(old) : 0;
  return counted(size, [&] {
    void* block = resize();
    if (number != 0) block != nullptr || size == 0 ? report_free(number) : track(old, number);
    return block;
  });
}

}  // namespace opcore::hook
