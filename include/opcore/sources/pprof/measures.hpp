#pragma once

#include <limits>
#include <opcore/model/event.hpp>
#include <opcore/sources/pprof/document.hpp>
#include <optional>

namespace opcore::detail::pprof {

/// pprof's numbers are signed, so any above this is negative.
inline constexpr std::uint64_t largest_value = std::numeric_limits<std::int64_t>::max();

/// One event, and the values of a sample that hold it.
struct measure {
  event described;
  std::optional<std::size_t> count_column;
  std::size_t weight_column = 0;
  std::uint64_t scale = 1;  ///< Turns a value into a weight.

  /// Without a count, a sample stands for as many periods as its weight comes to.
  [[nodiscard]] std::uint64_t count_for(std::uint64_t weight) const {
    return described.is_sampled ? weight / described.period : 0;
  }
};

/// 0 for a unit that is not one of time.
inline std::uint64_t nanoseconds_in(std::string_view unit) {
  if (unit == "nanoseconds" || unit == "ns") return 1;
  if (unit == "microseconds" || unit == "us") return 1'000;
  if (unit == "milliseconds" || unit == "ms") return 1'000'000;
  return unit == "seconds" || unit == "s" ? 1'000'000'000 : 0;
}

/// By convention a count stands just before the quantity whose samples it counts: `samples` and
/// `cpu`, `alloc_objects` and `alloc_space`. Others, such as `contentions`, are events themselves.
inline bool counts_samples_of_next(const document& file, std::size_t position) {
  if (position + 1 == file.types.size()) return false;
  const auto [name, unit] = file.types[position];
  if (unit != "count" || name.ends_with("samples")) return unit == "count";
  // A count that the file prefers must be an event, to be shown at all.
  return file.types[position + 1].unit != "count" && (name.empty() || name.ends_with("objects")) &&
         (name.empty() || name != file.default_type);
}

inline std::uint64_t period_of(const document& file, document::value_type type) {
  const document::value_type& given = file.period_type;
  const std::uint64_t scale = nanoseconds_in(given.unit);
  if (file.period > largest_value / std::max<std::uint64_t>(scale, 1)) return 0;
  // Go's heap profiles name their period `space`, and their values `inuse_space`.
  if (given.name.empty() || !type.name.ends_with(given.name)) return 0;
  if (scale != 0 && nanoseconds_in(type.unit) != 0) return file.period * scale;
  return given.unit == type.unit ? file.period : 0;
}

/// Whether a file says how many samples its weights stand for: by a count, or by being made of
/// whole periods. A time or size with a period of one of its units was measured, not sampled.
inline bool has_samples(const document& file, const measure& of) {
  const event& described = of.described;
  if (!of.count_column && (described.period == 0 ||
                           (described.unit != weight_unit::count && described.period <= of.scale)))
    return false;
  bool has_counts = file.samples.empty();
  bool has_weights = false;
  bool is_in_periods = true;
  for (const std::string_view message : file.samples) {
    std::size_t column = 0;
    for_each_field<sample_field>(message, [&](auto tag, const field& values) {
      if (tag != sample_field::value) return;
      values.for_each_number([&](std::uint64_t value) {
        has_counts = has_counts || (column == of.count_column && value != 0);
        if (column++ != of.weight_column || value > largest_value) return;
        has_weights = has_weights || value != 0;
        is_in_periods =
            is_in_periods && (of.count_column || value * of.scale % described.period == 0);
      });
    });
    if (of.count_column && has_counts) break;
  }
  return of.count_column ? has_counts || !has_weights : is_in_periods;
}

/// The file's events. The first is the one that pprof shows by default.
inline std::vector<measure> measures_of(const document& file, text_allowance& texts) {
  constexpr std::size_t most_types = 1024;
  const auto& types = file.types;
  if (types.size() > most_types)
    throw error{"has more than 1024 types of sample", "", "Choose one with pprof's -sample_index."};
  std::vector<measure> found;
  std::optional<std::size_t> preferred;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::size_t first = i;
    measure next;
    if (counts_samples_of_next(file, i)) next.count_column = i++;
    const auto [name, unit] = types[i];
    next.weight_column = i;
    next.scale = std::max<std::uint64_t>(nanoseconds_in(unit), 1);
    next.described = {.name = texts.copy(name.empty() ? "samples" : name),
                      .unit = nanoseconds_in(unit) != 0 ? weight_unit::nanoseconds
                              : unit == "bytes"         ? weight_unit::bytes
                                                        : weight_unit::count,
                      .period = period_of(file, types[i]),
                      .stacks = stack_method::imported};
    if (!next.described.is_clock() && unit != "count")
      next.described.description = texts.copy(unit);
    if (unit == "kilobytes" || unit == "megabytes") {
      next.scale = unit == "kilobytes" ? 1024 : 1024 * 1024;
      next.described.period = 0;
      next.described.description = "bytes";
      next.described.unit = weight_unit::bytes;
    }
    if (!next.count_column && next.described.period == 0 &&
        (unit.empty() || unit == "count" || unit == "samples"))
      next.described.period = 1;
    next.described.is_sampled = has_samples(file, next);
    if (!file.default_type.empty() &&
        (file.default_type == name || file.default_type == types[first].name))
      preferred = found.size();
    found.push_back(std::move(next));
  }
  if (found.empty()) return found;
  const auto lead =
      found.begin() + static_cast<std::ptrdiff_t>(preferred.value_or(found.size() - 1));
  std::rotate(found.begin(), lead, lead + 1);
  return found;
}

}  // namespace opcore::detail::pprof
