#pragma once

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>
#include <opcore/base/duration.hpp>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// Turns the signals that end a recording, and the exit of a child, into a readable descriptor.
/// It changes the whole process's signal handling for good.
class stop_signals {
 public:
  struct request {
    /// What to pass on to the command; 0 if the terminal has sent it to the command as well.
    int to_forward = 0;
  };

  stop_signals() : ignores_interrupt_{is_ignored(SIGINT)} {
    sigset_t watched;
    sigemptyset(&watched);
    // Scripts start background jobs with SIGINT ignored, and still stop operf with it.
    for (const int each : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&watched, each);
    for (const int each : {SIGHUP, SIGQUIT})
      if (!is_ignored(each)) sigaddset(&watched, each);
    pthread_sigmask(SIG_BLOCK, &watched, nullptr);
    source_ = file{::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
    std::signal(SIGCHLD, SIG_DFL);
    // These become errors of the write that caused them.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
  }

  [[nodiscard]] int descriptor() const { return source_.descriptor(); }

  /// Also returns when a signal arrives or one of the descriptors is readable.
  void wait_until(std::uint64_t time, int first = -1, int second = -1) const {
    std::array<pollfd, 3> watched{
        {{descriptor(), POLLIN, 0}, {first, POLLIN, 0}, {second, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), static_cast<int>(excess(time, now()) / 1'000'000 + 1));
  }

  /// The next request to stop, if one has come.
  std::optional<request> take() {
    signalfd_siginfo received{};
    while (source_.read_some(reinterpret_cast<char*>(&received), sizeof received) != 0) {
      const auto number = static_cast<int>(received.ssi_signo);
      if (number == SIGCHLD) continue;
      stop_request::remember();
      saw_terminal_interrupt_ =
          saw_terminal_interrupt_ || (received.ssi_code == SI_KERNEL && number == SIGINT);
      if (received.ssi_code == SI_KERNEL && number != SIGHUP) return request{};
      return request{number == SIGINT && ignores_interrupt_ ? SIGTERM : number};
    }
    return std::nullopt;
  }

  /// Returns if the terminal sent no SIGINT.
  void die_of_terminal_interrupt() const {
    if (!saw_terminal_interrupt_) return;
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    std::raise(SIGINT);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
  }

 private:
  static bool is_ignored(int number) {
    struct sigaction current {};
    ::sigaction(number, nullptr, &current);
    return current.sa_handler == SIG_IGN;
  }

  bool ignores_interrupt_;  // Then so does the command, which inherited that.
  bool saw_terminal_interrupt_ = false;
  file source_;
};

}  // namespace opcore::detail
