#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <opcore/base/error.hpp>
#include <opcore/base/text.hpp>

namespace opcore::detail {

/// Reads `500ms`, `30s`, `5m` or `1h`. A bare number is seconds.
inline std::chrono::nanoseconds parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"", 1e9}}};
  for (const auto& [suffix, scale] : units) {
    if (!text.ends_with(suffix)) continue;
    const double length = parse_decimal(text.substr(0, text.size() - suffix.size())).value_or(0);
    if (length * scale >= 1 && length * scale < 4e18)
      return std::chrono::round<std::chrono::nanoseconds>(
          std::chrono::duration<double, std::nano>{length * scale});
  }
  throw error{"'" + std::string{text} + "' is not a duration", "",
              "Write a positive number and a unit, such as 500ms, 30s, 5m or 1h."};
}

/// By how much `amount` is above `over`; 0 if it is not.
constexpr std::uint64_t excess(std::uint64_t amount, std::uint64_t over) {
  return amount > over ? amount - over : 0;
}

inline std::uint64_t to_nanoseconds(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

/// Nanoseconds since 1970 as a date in UTC, by one of strftime's formats.
inline std::string calendar_text(std::uint64_t time, const char* format) {
  const auto seconds = static_cast<std::time_t>(time / 1'000'000'000);
  std::tm date{};
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), format, ::gmtime_r(&seconds, &date))};
}

/// Nanoseconds on a kernel clock. Samples are stamped with the default one.
inline std::uint64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return to_nanoseconds(time);
}

}  // namespace opcore::detail
