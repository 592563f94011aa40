#pragma once

#include <cmath>
#include <opcore/base/text.hpp>

namespace opcore::detail::folded {

/// A count, which may have decimals. Those past the sixth are dropped.
struct count {
  static constexpr std::uint64_t finest = 1'000'000;

  std::uint64_t whole = 0;
  std::uint64_t millionths = 0;

  /// Also takes the `1.5e+06` that awk prints for a large sum.
  static std::optional<count> parse(std::string_view text) {
    if (text.find_first_not_of("0123456789") == std::string_view::npos) {
      const auto number = parse_number(text);
      return number ? std::optional{count{*number}} : std::nullopt;
    }
    double value = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (problem != std::errc{} || end != text.data() + text.size() || text[0] == '-' ||
        !(value < 1e18))
      return std::nullopt;
    const auto whole = static_cast<std::uint64_t>(value);
    const auto rest =
        static_cast<std::uint64_t>(std::llround((value - static_cast<double>(whole)) * finest));
    return count{whole + rest / finest, rest % finest};
  }

  /// The least power of ten that makes it a whole number.
  [[nodiscard]] std::uint64_t scale() const {
    std::uint64_t factor = 1;
    while (millionths * factor % finest != 0) factor *= 10;
    return factor;
  }
};

/// `outermost;...;leaf COUNT`. The stack may be empty.
struct line {
  std::string_view stack;
  count amount;

  static std::optional<line> parse(std::string_view text) {
    const std::size_t start = text.find_last_of(" \t") + 1;
    const auto amount = count::parse(text.substr(start));
    return amount ? std::optional{line{trim(text.substr(0, start)), *amount}} : std::nullopt;
  }

  /// A name may start with #, so such a line is a comment only if it has no stack.
  static bool is_blank_or_comment(std::string_view text) {
    return text.empty() ||
           (text.starts_with('#') && (text.find(';') == std::string_view::npos || !parse(text)));
  }

  [[nodiscard]] bool has_second_count() const {
    return stack.find_first_of(" \t") != std::string_view::npos && parse(stack);
  }
};

/// What FlameGraph's scripts and async-profiler add to a name.
enum class mark : std::uint8_t { none, kernel, generated, inlined };

/// Removes the mark from `name`.
inline mark take_mark(std::string_view& name) {
  if (name.size() <= 4 || !name.ends_with(']') || !name.substr(name.size() - 4).starts_with("_["))
    return mark::none;
  const char letter = name[name.size() - 2];
  // 0 and 1 are Java's interpreter and its first compiler.
  const mark found = letter == 'k'                                     ? mark::kernel
                     : letter == 'i'                                   ? mark::inlined
                     : letter == 'j' || letter == '0' || letter == '1' ? mark::generated
                                                                       : mark::none;
  if (found != mark::none) name.remove_suffix(4);
  return found;
}

}  // namespace opcore::detail::folded
