#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// How a piece of text looks on a terminal. Those from `selected` on are for a whole screen.
enum class ink : std::uint8_t {
  plain,
  bold,
  dim,
  warm,
  hot,
  source,
  selected,
  found,
  user_box,
  library_box,
  kernel_box,
  other_box
};

inline ink heat_of(double percent) {
  return percent >= 10 ? ink::hot : percent >= 1 ? ink::warm : ink::plain;
}

struct styled_text {
  std::string text;
  ink look = ink::plain;
};
using styled_line = std::vector<styled_text>;

/// ANSI colours for a terminal; plain text for anything else.
struct palette {
  bool is_on = false;

  static palette for_stream(int descriptor) {
    return {::isatty(descriptor) != 0 && environment("NO_COLOR").empty() &&
            environment("TERM") != "dumb"};
  }

  [[nodiscard]] std::string paint(ink look, std::string_view text) const {
    constexpr std::array codes{"", "1", "2", "33", "1;31", "36"};
    return is_on && look != ink::plain
               ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(look)), text)
               : std::string{text};
  }

  [[nodiscard]] std::string paint(const std::vector<styled_line>& lines) const {
    std::string text;
    for (const styled_line& line : lines) {
      for (const styled_text& each : line) text += paint(each.look, each.text);
      text += '\n';
    }
    return text;
  }

  [[nodiscard]] std::string bold(std::string_view text) const { return paint(ink::bold, text); }
  [[nodiscard]] std::string dim(std::string_view text) const { return paint(ink::dim, text); }
  [[nodiscard]] std::string heat(double percent, std::string_view text) const {
    return paint(heat_of(percent), text);
  }
};

}  // namespace opcore::detail
