#pragma once

#include <opcore/output/export_terms.hpp>

namespace opcore::detail {

/// A name with nothing in it that would separate frames or lines, or vanish when read back.
inline std::string folded_name(std::string_view name) {
  std::string safe = exported_name(name);
  std::ranges::replace(safe, ';', ':');
  return safe;
}

enum class folded_unit : std::uint8_t { samples, microseconds, bytes };

/// A wait of any length is one sample, and so is an object of any size, so there counts mislead.
inline folded_unit folded_unit_of(const exported_event& event) {
  if (event.unit == weight_unit::bytes) return folded_unit::bytes;
  return event.has_waits && event.unit == weight_unit::nanoseconds ? folded_unit::microseconds
                                                                   : folded_unit::samples;
}

/// Writes `comm;outermost;...;leaf AMOUNT` for each distinct stack of one event, in sorted order.
inline void write_folded(text_sink& out, std::span<const sample_view> samples, const exported_event& event,
                         resolver& names) {
  const folded_unit unit = folded_unit_of(event);
  // Lines are sorted as lists of numbered names: their text can be a hundred times as large.
  std::map<std::vector<text_id>, std::uint64_t> counts;
  std::vector<text_id> safe_names;
  std::vector<text_id> stack;
  for (const sample_view& each : samples) {
    if (each.raw().event != event.id) continue;
    stack.clear();
    names.for_each_function(each.raw().stack, [&](function_id function) {
      while (safe_names.size() <= index(function))
        safe_names.push_back(
            names.intern(folded_name(names.name_of(function_id(safe_names.size())))));
      stack.push_back(safe_names[index(function)]);
      return true;
    });
    stack.push_back(names.intern(folded_name(each.task().comm)));
    counts[{stack.rbegin(), stack.rend()}] += unit == folded_unit::samples ? each.amount().samples : each.amount().weight;
  }
  std::vector<const decltype(counts)::value_type*> lines;
  lines.reserve(counts.size());
  for (const auto& each : counts) lines.push_back(&each);
  std::ranges::sort(lines, [&](const auto* a, const auto* b) {
    return std::ranges::lexicographical_compare(
        a->first, b->first, [&](text_id x, text_id y) { return x != y && names[x] < names[y]; });
  });
  // What rounding takes from one line goes to the next, so that the total stays right.
  const std::uint64_t divisor = unit == folded_unit::microseconds ? 1000 : 1;
  std::uint64_t carried = divisor / 2;
  for (const auto* line : lines) {
    const std::uint64_t amount = (carried + line->second) / divisor;
    carried = (carried + line->second) % divisor;
    for (const text_id& name : line->first) {
      out.write(names[name]);
      out.write(&name == &line->first.back() ? " " : ";");
    }
    out.print("{}\n", amount);
  }
}

}  // namespace opcore::detail
