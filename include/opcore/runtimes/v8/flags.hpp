#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace opcore::detail::v8 {

/// With these, node writes a perf map that names all of its code.
inline constexpr const char* naming_flags = "--perf-basic-prof --interpreted-frames-native-stack";

/// Whether an argument of node's is one of some flags, with or without a value. It reads `_` as
/// `-`.
constexpr bool is_among(std::string_view argument, std::initializer_list<std::string_view> flags) {
  const std::string_view name{argument.begin(), std::ranges::find(argument, '=')};
  return std::ranges::any_of(flags, [&](std::string_view flag) {
    return std::ranges::equal(name, flag, {}, [](char each) { return each == '_' ? '-' : each; });
  });
}

/// A script's own `--log-level` does not.
constexpr bool asks_for_log(std::string_view argument) {
  return is_among(argument, {"--ll-prof", "--log", "--log-all", "--log-code",
                             "--log-code-disassemble", "--log-deopt", "--log-feedback-vector",
                             "--log-function-events", "--log-ic", "--log-internal-timer-events",
                             "--log-maps", "--log-source-code", "--log-source-position",
                             "--log-timer-events", "--logfile", "--prof", "--prof-cpp"});
}

constexpr bool asks_for_map(std::string_view argument) {
  return is_among(argument, {"--perf-basic-prof", "--perf-basic-prof-only-functions"});
}

/// Such a node generates no code, or names it in a jitdump, or would store our flags in a file
/// that it builds.
constexpr bool rules_out_naming(std::string_view argument) {
  return is_among(argument, {"--jitless", "--perf-prof", "--build-snapshot", "--build-sea",
                             "--build-snapshot-config", "--experimental-sea-config"});
}

}  // namespace opcore::detail::v8
