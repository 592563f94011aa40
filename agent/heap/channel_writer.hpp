#pragma once

#include <fcntl.h>
#include <sys/shm.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <opcore/record/heap/channel.hpp>

// System calls are made directly: a wrapper may be a cancellation point, or the program's own.
namespace opcore::hook {

using detail::heap::channel;
using detail::heap::message;

/// Whether `clock_gettime` is the C library's, which needs no system call.
inline constinit bool has_true_clock = false;

inline timespec read_clock(clockid_t clock) {
  timespec time{};
  has_true_clock ? ::clock_gettime(clock, &time) : ::syscall(SYS_clock_gettime, clock, &time);
  return time;
}

/// Nanoseconds by which this process's clock is ahead of the one that the kernel's records have.
inline constinit std::int64_t clock_offset = 0;

/// Call in each new process, which may be in a time namespace. The file's first line is that of
/// the monotonic clock, with seconds and nanoseconds.
inline void find_clock_offset() {
  std::array<char, 128> text{};
  const long file = ::syscall(SYS_openat, AT_FDCWD, "/proc/self/timens_offsets", O_CLOEXEC);
  if (file < 0) return;
  ::syscall(SYS_read, file, text.data(), text.size() - 1);
  ::syscall(SYS_close, file);
  char* rest = std::strchr(text.data(), ' ');
  if (rest == nullptr) return;
  const long seconds = std::strtol(rest, &rest, 10);
  clock_offset = seconds * 1'000'000'000 + std::strtol(rest, nullptr, 10);
}

inline std::uint64_t now() {
  const timespec time = read_clock(CLOCK_MONOTONIC);
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec - clock_offset);
}

/// A process's end of the channel. It waits for a recorder that is busy, so that nothing is lost,
/// but only for a second for one that is stopped or dead.
class channel_writer {
 public:
  /// False if the environment names no channel that this process may use.
  bool attach() {
    const char* name = detail::heap::channel_variable;
    const std::size_t length = std::strlen(name);
    for (char** each = environ; *each != nullptr && recorder_ == 0; ++each) {
      if (std::strncmp(*each, name, length) != 0 || (*each)[length] != '=') continue;
      char* rest = *each + length;
      segment_ = take_number(rest);
      recorder_ = *rest == ':' ? take_number(rest) : 0;
    }
    if (recorder_ == 0 || creator() != recorder_) return false;
    const long address = ::syscall(SYS_shmat, segment_, nullptr, 0);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call's result.
    shared_ = address != -1 ? reinterpret_cast<channel*>(address) : nullptr;
    return shared_ != nullptr;
  }

  /// In another pid namespace than the recorder's, our ids would be those of other processes.
  [[nodiscard]] bool has_left_namespace() const { return creator() == 0; }

  [[nodiscard]] bool is_open() const { return shared_ != nullptr && !shared_->is_closed; }
  channel& shared() { return *shared_; }

  /// Sends `head`, and up to `most` bytes after it that `fill(char*)` writes and counts. That runs
  /// under the channel's lock. Returns the position after the message; 0 if it was lost.
  template <class Fill>
  std::uint64_t send(message& head, std::size_t most, Fill fill) {
    if (!lock()) return note_loss();
    const std::uint64_t start = shared_->head.load(std::memory_order_relaxed);
    const auto has_room = [&] {
      return !shared_->is_behind && start + sizeof head + most - shared_->tail <= channel::capacity;
    };
    if (!wait_until(has_room)) {
      ::pthread_mutex_unlock(&shared_->writing);
      return note_loss();
    }
    head.time = now();
    if (head.says == message::kind::allocated) head.block = start + 1;
    head.length = static_cast<std::uint32_t>(sizeof head + fill(shared_->at(start) + sizeof head));
    std::memcpy(shared_->at(start), &head, sizeof head);
    const std::uint64_t end = start + head.length;
    shared_->head.store(end, std::memory_order_release);
    ::pthread_mutex_unlock(&shared_->writing);
    constexpr std::size_t quarter = channel::capacity / 4;
    if (start / quarter != end / quarter) raise(shared_->bell);
    return end;
  }

  void send(message head) {
    send(head, 0, [](const char* /*end*/) { return 0U; });
  }

  void wait_until_read(std::uint64_t position) {
    if (!wait_until([&] { return shared_->tail >= position; })) ++shared_->impatient_writers;
  }

  std::uint64_t note_loss() {
    if (!shared_->is_closed) shared_->has_lost_messages = true;
    return 0;
  }

 private:
  static void raise(std::atomic<std::uint32_t>& word) { detail::heap::raise(word); }

  /// Moves past a separator and the digits after it.
  static int take_number(char*& text) {
    unsigned number = 0;
    for (++text; *text >= '0' && *text <= '9'; ++text) number = 10 * number + (*text - '0');
    return static_cast<int>(number);
  }

  /// The segment's, as this process sees it; -1 if it may not look, or that is no channel.
  [[nodiscard]] pid_t creator() const {
    shmid_ds status{};
    return ::syscall(SYS_shmctl, segment_, IPC_STAT, &status) == 0 &&
                   status.shm_segsz == sizeof(channel)
               ? status.shm_cpid
               : -1;
  }

  [[nodiscard]] bool is_stalled() const { return shared_->stalled_at == shared_->passes; }

  /// Waits are counted, and not timed, so that Ctrl-Z on both program and recorder loses nothing.
  template <class Test>
  bool wait_until(Test is_done) {
    constexpr int most_silent_waits = 50;
    for (int silent = 0; !is_done();) {
      if (shared_->is_closed || is_stalled()) return false;
      const std::uint32_t seen = shared_->passes;
      if (is_done()) break;
      if (!shared_->is_behind) raise(shared_->bell);
      errno = 0;
      const std::uint64_t before = now();
      detail::heap::wait_briefly(shared_->passes, seen);
      // A program with a fast timer cuts every wait short.
      const bool counts = errno != EINTR || before / 20'000'000 != now() / 20'000'000;
      silent = shared_->passes != seen ? 0 : silent + (counts ? 1 : 0);
      if (silent == most_silent_waits) shared_->stalled_at = seen;
    }
    return true;
  }

  /// Its holder may be waiting for the recorder, or may have been stopped.
  bool lock() {
    constexpr int most_idle_seconds = 2;
    int result = ::pthread_mutex_trylock(&shared_->writing);
    for (int idle = 0; (result == EBUSY || result == ETIMEDOUT) && idle < most_idle_seconds;) {
      const std::uint64_t seen = shared_->head;
      if (shared_->is_closed || seen + 1 == stuck_at_) return false;
      timespec deadline = read_clock(CLOCK_REALTIME);
      ++deadline.tv_sec;
      result = ::pthread_mutex_timedlock(&shared_->writing, &deadline);
      idle = shared_->head != seen || (shared_->is_behind && !is_stalled()) ? 0 : idle + 1;
      if (result != 0 && idle == most_idle_seconds) stuck_at_ = seen + 1;
    }
    // A writer that died has published nothing of its message.
    if (result == EOWNERDEAD) result = ::pthread_mutex_consistent(&shared_->writing);
    return result == 0;
  }

  int segment_ = 0;
  pid_t recorder_ = 0;
  channel* shared_ = nullptr;
  std::atomic<std::uint64_t> stuck_at_ = 0;  // The head, plus 1, when the lock was given up on.
};

}  // namespace opcore::hook
