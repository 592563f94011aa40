#pragma once

#include <boost/core/noncopyable.hpp>

#ifndef NCURSES_NOMACROS
#define NCURSES_NOMACROS  // Or `move` and `erase` would be macros.
#endif
#ifndef NCURSES_WIDECHAR
#define NCURSES_WIDECHAR 1
#endif
#define meta curses_meta  // range-v3 has a namespace of that name.
#include <curses.h>
#undef meta

#include <clocale>
#include <map>
#include <opcore/base/progress.hpp>
#include <opcore/formats/detail/terminal/signal_queue.hpp>
#include <opcore/formats/detail/terminal/terminal_guard.hpp>
#include <opcore/formats/detail/text/fitting.hpp>
#include <opcore/formats/detail/text/palette.hpp>

namespace opcore::detail {

/// The whole terminal, through ncurses. However the program ends, the terminal is restored.
class terminal_screen : boost::noncopyable {
 public:
  /// What `next_key` gives when the user, or a signal, asks to leave.
  static constexpr std::string_view leave = "Leave";

  static bool is_available() {
    return ::isatty(STDOUT_FILENO) != 0 && !environment("TERM").empty() &&
           environment("TERM") != "dumb";
  }

  terminal_screen() {
    end_progress();
    if (!keys_) throw error{"there is no terminal to read keys from"};
    termios mode{};
    ::tcgetattr(STDOUT_FILENO, &mode);
    std::setlocale(LC_CTYPE, "");
    screen_ = ::newterm(nullptr, stdout, keys_.get());
    if (screen_ == nullptr)
      throw error{"ncurses does not know the terminal '" + environment("TERM") + "'", "",
                  "Install its terminfo entry, or set TERM=xterm."};
    guard_.emplace(
        mode, capability("sgr0") + capability("rmkx") + capability("cnorm") + capability("rmcup"));
    ::cbreak();
    ::noecho();
    ::keypad(stdscr, true);
    ::nodelay(stdscr, true);
    ::set_escdelay(25);
    ::curs_set(0);
    choose_looks();
    follow_size();
  }

  ~terminal_screen() {
    ::endwin();
    ::delscreen(screen_);
  }

  [[nodiscard]] static std::size_t width() { return static_cast<std::size_t>(COLS); }
  [[nodiscard]] static std::size_t height() { return static_cast<std::size_t>(LINES); }

  /// What does not fit is cut off. All text must be `printable`.
  void show(const std::vector<styled_line>& lines) const {
    ::erase();
    for (std::size_t y = 0; y < std::min(lines.size(), height()); ++y) {
      ::move(static_cast<int>(y), 0);
      std::size_t room = width();
      for (const styled_text& each : lines[y]) {
        const std::string_view text = first_columns(each.text, room);
        ::attrset(static_cast<int>(looks_.at(static_cast<std::size_t>(each.look))));
        if (!text.empty()) ::addnstr(text.data(), static_cast<int>(text.size()));
        room -= text_width(text);
      }
    }
    ::refresh();
  }

  /// A character, or a name such as "Up" or "Enter". It is empty if the time has passed, the size
  /// has changed or `other` has become readable.
  std::string next_key(int milliseconds, int other = -1) {
    if (std::string key = read_key(); !key.empty()) return key;
    std::array<pollfd, 3> watched{{{::fileno(keys_.get()), POLLIN, 0},
                                   {signals_.descriptor(), POLLIN, 0},
                                   {other, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), milliseconds);
    const int signal = signals_.next();
    if (signal == SIGTSTP) {
      ::endwin();
      ::raise(SIGSTOP);
    }
    if (signal == SIGTSTP || signal == SIGWINCH) {
      follow_size();
      return {};
    }
    return signal != 0 || (watched[0].revents & (POLLHUP | POLLERR)) != 0 ? std::string{leave}
                                                                          : read_key();
  }

 private:
  struct closer {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  static std::string capability(const char* name) {
    const char* text = ::tigetstr(name);
    return text != nullptr ? text : "";
  }

  static void follow_size() {
    if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
      ::resizeterm(size.ws_row, size.ws_col);
    ::clearok(stdscr, true);
  }

  [[nodiscard]] static std::string read_key() {
    static const std::map<std::pair<bool, wint_t>, const char*> named{
        {{true, KEY_UP}, "Up"},
        {{true, KEY_DOWN}, "Down"},
        {{true, KEY_LEFT}, "Left"},
        {{true, KEY_RIGHT}, "Right"},
        {{true, KEY_PPAGE}, "PgUp"},
        {{true, KEY_NPAGE}, "PgDn"},
        {{true, KEY_HOME}, "Home"},
        {{true, KEY_END}, "End"},
        {{true, KEY_ENTER}, "Enter"},
        {{true, KEY_BTAB}, "BackTab"},
        {{true, KEY_BACKSPACE}, "Backspace"},
        {{false, '\n'}, "Enter"},
        {{false, '\r'}, "Enter"},
        {{false, '\t'}, "Tab"},
        {{false, '\b'}, "Backspace"},
        {{false, 0x7f}, "Backspace"},
        {{false, 0x1b}, "Esc"}};
    wint_t code = 0;
    for (int kind = 0; (kind = ::get_wch(&code)) != ERR;) {
      if (const auto found = named.find({kind == KEY_CODE_YES, code}); found != named.end())
        return found->second;
      if (kind == OK && code == '\f') ::clearok(stdscr, true);
      if (kind == KEY_CODE_YES || std::iswprint(code) == 0) continue;
      std::string text;
      utf8::append(code, std::back_inserter(text));
      return text;
    }
    return {};
  }

  void choose_looks() {
    looks_ = {A_NORMAL, A_BOLD,   A_DIM,     A_NORMAL,
              A_BOLD,   A_NORMAL, A_REVERSE, A_BOLD | A_UNDERLINE,
              A_NORMAL, A_NORMAL, A_NORMAL,  A_NORMAL};
    if (!palette::for_stream(STDOUT_FILENO).is_on || !::has_colors()) return;
    ::start_color();
    ::use_default_colors();
    constexpr short usual = -1;
    for (const auto& [look, front, back] : std::initializer_list<std::tuple<ink, short, short>>{
             {ink::warm, COLOR_YELLOW, usual},
             {ink::hot, COLOR_RED, usual},
             {ink::source, COLOR_CYAN, usual},
             {ink::found, COLOR_WHITE, COLOR_MAGENTA},
             {ink::user_box, COLOR_BLACK, COLOR_YELLOW},
             {ink::library_box, COLOR_BLACK, COLOR_GREEN},
             {ink::kernel_box, COLOR_BLACK, COLOR_CYAN},
             {ink::other_box, COLOR_BLACK, COLOR_WHITE}}) {
      ::init_pair(static_cast<short>(look), front, back);
      looks_.at(static_cast<std::size_t>(look)) |=
          static_cast<attr_t>(::COLOR_PAIR(static_cast<int>(look)));
    }
  }

  signal_queue signals_{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
  // Standard input may be the profile.
  std::unique_ptr<std::FILE, closer> keys_{::isatty(STDIN_FILENO) != 0
                                               ? ::fdopen(::dup(STDIN_FILENO), "r")
                                               : std::fopen("/dev/tty", "re")};
  SCREEN* screen_ = nullptr;
  std::optional<terminal_guard> guard_;
  std::array<attr_t, static_cast<std::size_t>(ink::other_box) + 1> looks_{};  // By ink.
};

}  // namespace opcore::detail
