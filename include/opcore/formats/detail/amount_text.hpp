#pragma once

#include <fmt/format.h>

#include <array>
#include <opcore/analysis/tally.hpp>
#include <opcore/model/event.hpp>

// How reports for people state an amount of an event.
namespace opcore::detail {

/// A few digits and a decimal prefix, as in "1.5 GB" or "250 ms".
inline std::string weight_text(double weight, weight_unit unit, int digits = 3) {
  constexpr std::array times{"ns", "us", "ms", "s"};
  constexpr std::array sizes{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  if (unit == weight_unit::count) return fmt::format("{:.0f}", weight);
  const bool is_time = unit == weight_unit::nanoseconds;
  std::size_t step = 0;
  for (; std::abs(weight) >= 999.5 && step + 1 < (is_time ? times.size() : sizes.size()); ++step)
    weight /= 1000;
  // `g` would go over to an exponent where there are more whole digits than that.
  const bool is_whole = std::abs(weight) >= std::pow(10, digits) - 0.5;
  return (is_whole ? fmt::format("{:.0f} ", weight) : fmt::format("{:.{}g} ", weight, digits)) +
         (is_time ? times.at(step) : sizes.at(step));
}

/// Always three digits, and a unit.
inline std::string duration_text(std::uint64_t nanoseconds) {
  if (nanoseconds < 1000) return fmt::format("{} ns", nanoseconds);
  double value = static_cast<double>(nanoseconds) / 1000;
  std::size_t unit = 0;
  for (; unit < 2 && value >= 999.5; ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value,
                     value < 9.995   ? 2
                     : value < 99.95 ? 1
                                     : 0,
                     std::array{"us", "ms", "s"}.at(unit));
}

/// Its samples, or its weight where samples would say nothing.
inline std::string amount_text(const tally& amount, const event& of, int digits = 3) {
  return counts_samples(of) ? std::to_string(amount.samples)
                            : weight_text(static_cast<double>(amount.weight), of.unit, digits);
}

/// The title of a column of `amount_text`.
inline const char* amount_title(const event& of) {
  if (counts_samples(of)) return "samples";
  return std::array{"weight", "time", "bytes"}.at(static_cast<std::size_t>(of.unit));
}

/// As JSON and the exports spell it.
inline const char* unit_name(weight_unit unit) {
  return std::array{"events", "nanoseconds", "bytes"}.at(static_cast<std::size_t>(unit));
}

}  // namespace opcore::detail
