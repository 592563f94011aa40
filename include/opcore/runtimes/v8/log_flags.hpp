#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace opcore::detail::v8 {

/// Whether an argument of node's is a flag with which the user asks for V8's log. A script's own
/// `--log-level` is not. V8 reads `_` as `-`.
constexpr bool asks_for_log(std::string_view argument) {
  constexpr auto flags = std::to_array<std::string_view>(
      {"--ll-prof", "--log", "--log-all", "--log-code", "--log-code-disassemble", "--log-deopt",
       "--log-feedback-vector", "--log-function-events", "--log-ic", "--log-internal-timer-events",
       "--log-maps", "--log-source-code", "--log-source-position", "--log-timer-events",
       "--logfile", "--prof", "--prof-cpp"});
  const std::string_view name{argument.begin(), std::ranges::find(argument, '=')};
  return std::ranges::any_of(flags, [&](std::string_view flag) {
    return std::ranges::equal(name, flag, {}, [](char each) { return each == '_' ? '-' : each; });
  });
}

}  // namespace opcore::detail::v8
