#pragma once

#include <sys/ioctl.h>

#include <opcore/formats/detail/text_sink.hpp>

namespace opcore::detail {

/// A changing note at the right edge of the terminal. The cursor goes back to where it was, so the
/// output of a command that shares the terminal is not disturbed.
class status_line {
 public:
  void show(const std::string& text) {
    // A background job must not write over the shell's prompt.
    if (::tcgetpgrp(STDERR_FILENO) != ::getpgrp() || environment("TERM") == "dumb") return;
    winsize size{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    const std::size_t width = size.ws_col != 0 ? size.ws_col : 80;
    if (text.size() + 1 >= width) return;
    column_ = width - text.size();
    draw(text);
  }

  void clear() {
    if (column_ != 0) draw("");
    column_ = 0;
  }

 private:
  void draw(const std::string& text) const {
    write_all(STDERR_FILENO, fmt::format("\0337\033[{}G\033[K{}\0338", column_, text));
  }

  std::size_t column_ = 0;
};

}  // namespace opcore::detail
