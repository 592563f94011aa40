#pragma once

#include <termios.h>

#include <array>
#include <boost/core/noncopyable.hpp>
#include <csignal>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// Puts a terminal back as it was if a signal ends the program, as a crash does.
class terminal_guard : boost::noncopyable {
 public:
  /// Standard output is then given `mode`, and `farewell` is written to it.
  terminal_guard(const termios& mode, std::string farewell) {
    mode_ = mode;
    farewell_ = std::move(farewell);
    for (std::size_t i = 0; i < fatal.size(); ++i) {
      signal_action handler{};
      handler.sa_handler = restore;
      handler.sa_flags = static_cast<int>(SA_RESETHAND);
      ::sigaction(fatal.at(i), nullptr, &before_.at(i));
      if (before_.at(i).sa_handler == SIG_DFL) ::sigaction(fatal.at(i), &handler, nullptr);
    }
  }

  ~terminal_guard() {
    for (std::size_t i = 0; i < fatal.size(); ++i)
      ::sigaction(fatal.at(i), &before_.at(i), nullptr);
  }

 private:
  using signal_action = struct sigaction;
  static constexpr std::array fatal{SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,  SIGILL,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPIPE};

  static void restore(int number) {
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &mode_);
    std::ignore = ::write(STDOUT_FILENO, farewell_.data(), farewell_.size());
    ::raise(number);
  }

  static inline termios mode_{};
  static inline std::string farewell_;
  std::array<signal_action, fatal.size()> before_{};
};

}  // namespace opcore::detail
