#pragma once

#include <poll.h>

#include <atomic>
#include <cerrno>
#include <csignal>

namespace opcore::detail {

/// A tool that must finish its work blocks the signals that stop it, so they interrupt none of its
/// system calls. Whatever can wait without end looks here instead.
class stop_request {
 public:
  /// Whether this thread blocks those signals. If not, they end any wait by themselves.
  static bool is_deferred() {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return sigismember(&blocked, SIGTERM) == 1;
  }

  /// Call on reading such a signal, which is then no longer pending.
  static void remember() { was_read_ = true; }

  static bool has_come() {
    sigset_t pending;
    sigpending(&pending);
    for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
      if (sigismember(&pending, each) == 1) return true;
    return was_read_;
  }

  /// Waits until `descriptor` takes more bytes. After a request to stop, a slow reader still gets
  /// the rest, but one that takes nothing for two seconds is given up on, with EINTR.
  static bool wait_for_room(int descriptor) {
    constexpr int poll_milliseconds = 100;
    constexpr int most_idle_polls = 20;
    for (pollfd watched{descriptor, POLLOUT, 0}; ::poll(&watched, 1, poll_milliseconds) <= 0;) {
      if (has_come() && ++idle_polls_ >= most_idle_polls) {
        errno = EINTR;
        return false;
      }
    }
    idle_polls_ = 0;
    return true;
  }

 private:
  static inline std::atomic<bool> was_read_ = false;
  // It outlasts a call, so that several messages to one stalled pipe share the two seconds.
  static inline std::atomic<int> idle_polls_ = 0;
};

}  // namespace opcore::detail
