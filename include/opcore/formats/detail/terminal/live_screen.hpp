#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include <csignal>
#include <opcore/formats/detail/text_sink.hpp>

namespace opcore::detail {

/// Where a refreshing view is drawn: a terminal's other screen, or else one frame after another.
class live_screen {
 public:
  live_screen() {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&ending, each);
    pthread_sigmask(SIG_BLOCK, &ending, nullptr);
    signals_ = file{::signalfd(-1, &ending, SFD_CLOEXEC)};
    if (!is_terminal_) return;
    write_all(STDOUT_FILENO, "\033[?1049h\033[?25l\033[?7l");  // Long lines are cut, not wrapped.
    if (termios mode{};
        ::tcgetpgrp(STDIN_FILENO) == ::getpgrp() && ::tcgetattr(STDIN_FILENO, &mode) == 0) {
      saved_mode_ = mode;
      mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
      mode.c_cc[VSUSP] = _POSIX_VDISABLE;
      ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
  }
  live_screen(const live_screen&) = delete;
  live_screen& operator=(const live_screen&) = delete;

  /// The last frame stays in view.
  ~live_screen() {
    if (saved_mode_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_mode_);
    if (!is_terminal_) return;
    write_all(STDOUT_FILENO, "\033[?7h\033[?25h\033[?1049l");
    write_all(STDOUT_FILENO, last_frame_);
  }

  /// How many lines a frame may have.
  [[nodiscard]] std::size_t height() const {
    winsize size{};
    const bool is_known = is_terminal_ && ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    return is_known && size.ws_row > 8 ? size.ws_row - 1U : 23;
  }

  void show(const std::string& frame) {
    text_sink out;
    last_frame_ = frame;
    out.write(is_terminal_ ? "\033[H" + join(split(frame, '\n'), "\033[K\n") + "\033[J"
                           : frame + "\n");
    out.finish();
  }

  /// Waits a second. False if the user has asked to leave.
  [[nodiscard]] bool wait() const {
    std::array<pollfd, 2> watched{
        {{signals_.descriptor(), POLLIN, 0}, {saved_mode_ ? STDIN_FILENO : -1, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), 1000);
    char key = 0;
    if (watched[1].revents != 0 && ::read(STDIN_FILENO, &key, 1) != 1) return false;
    return watched[0].revents == 0 && key != 'q';
  }

 private:
  bool is_terminal_ = ::isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb";
  file signals_;
  std::optional<termios> saved_mode_;
  std::string last_frame_;
};

}  // namespace opcore::detail
