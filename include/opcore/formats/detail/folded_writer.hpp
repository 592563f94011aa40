#pragma once

#include <opcore/analysis/detail/weighted_counts.hpp>
#include <opcore/formats/detail/export_terms.hpp>

namespace opcore::detail {

/// A name with nothing in it that would separate frames or lines, or vanish when read back.
inline std::string folded_name(std::string_view name) {
  std::string safe = exported_name(name);
  std::ranges::replace(safe, ';', ':');
  return safe;
}

/// Writes `comm;outermost;...;leaf SAMPLES` for each distinct stack of one event, in sorted order.
inline void write_folded(text_sink& out, std::span<const sample_view> samples, event_id event,
                         resolver& names) {
  // Lines are sorted as lists of numbered names: their text can be a hundred times as large.
  std::map<std::vector<text_id>, tally> counts;
  std::vector<text_id> safe_names;
  std::vector<text_id> stack;
  for (const sample_view& each : samples) {
    if (each.raw().event != event) continue;
    stack.clear();
    function_id outermost{};
    names.for_each_function(each.raw().stack, [&](function_id function) {
      while (safe_names.size() <= index(function))
        safe_names.push_back(
            names.intern(folded_name(names.name_of(function_id(safe_names.size())))));
      stack.push_back(safe_names[index(outermost = function)]);
      return true;
    });
    if (stack.empty() || !starts_with_comm(names, outermost, each.task()))
      stack.push_back(names.intern(folded_name(each.task().comm)));
    counts[{stack.rbegin(), stack.rend()}] += each.amount();
  }
  std::vector<const decltype(counts)::value_type*> lines;
  lines.reserve(counts.size());
  for (const auto& each : counts) lines.push_back(&each);
  std::ranges::sort(lines, [&](const auto* a, const auto* b) {
    return std::ranges::lexicographical_compare(
        a->first, b->first, [&](text_id x, text_id y) { return x != y && names[x] < names[y]; });
  });
  weighted_counts sizes{samples, event};
  const std::uint64_t scale = lines.empty() ? 1 : imported::weight_of_count(names.names()[event]);
  const bool is_by_weight = scale > 1 || (!lines.empty() && !counts_samples(names.names()[event]));
  for (const auto* line : lines) {
    // Less than a period may be worth no sample.
    const std::uint64_t size = is_by_weight ? line->second.weight : sizes.take(line->second);
    if (size == 0) continue;
    for (const text_id& name : line->first) {
      out.write(names[name]);
      out.write(&name == &line->first.back() ? " " : ";");
    }
    if (size % scale == 0) {
      out.print("{}\n", size / scale);
    } else {
      out.print("{}\n", static_cast<double>(size) / static_cast<double>(scale));
    }
  }
}

}  // namespace opcore::detail
