#pragma once

#include <poll.h>
#include <sys/signalfd.h>

#include <boost/core/noncopyable.hpp>
#include <csignal>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// Takes some signals from a descriptor for as long as it lives, so that a loop can wait for them.
class signal_queue : boost::noncopyable {
 public:
  explicit signal_queue(std::initializer_list<int> numbers) {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int each : numbers) sigaddset(&taken, each);
    pthread_sigmask(SIG_BLOCK, &taken, &before_);
    source_ = file{::signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
  }

  ~signal_queue() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  [[nodiscard]] int descriptor() const { return source_.descriptor(); }

  /// The signal that comes within that time, or 0.
  [[nodiscard]] int next(int milliseconds = 0) const {
    pollfd watched{descriptor(), POLLIN, 0};
    signalfd_siginfo taken{};
    const bool has_come =
        ::poll(&watched, 1, milliseconds) == 1 && ::read(descriptor(), &taken, sizeof taken) > 0;
    return has_come ? static_cast<int>(taken.ssi_signo) : 0;
  }

 private:
  sigset_t before_{};
  file source_;
};

}  // namespace opcore::detail
