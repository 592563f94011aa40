#pragma once

#include <opcore/formats/detail/export_terms.hpp>
#include <opcore/formats/exports.hpp>
#include <opcore/reports/detail/frame_kind.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// A name with nothing in it that would separate frames or lines, or vanish when read back.
inline std::string folded_name(std::string_view name) {
  std::string safe = exported_name(name);
  std::ranges::replace(safe, ';', ':');
  return safe;
}

inline void write_folded(text_sink& out, const dataset& data, event_id event) {
  naming& names = naming_of(data);
  // Lines are sorted as a tree of numbered names: their text can be a hundred times as large.
  function_tree<text_id> stacks;
  std::vector<text_id> safe_names;
  const auto name_of = [&](function_id function) {
    while (safe_names.size() <= index(function))
      safe_names.push_back(
          names.texts.intern(folded_name(names.name_in_data(function_id(safe_names.size())))));
    return safe_names[index(function)];
  };
  for (const sample_view& each : data) {
    if (each.raw().event != event) continue;
    const std::uint32_t top =
        starts_with_comm(each) ? 0
                               : stacks.child(0, names.texts.intern(folded_name(each.task().comm)));
    stacks.add(stacks.node_of(names, each.raw().stack, top, name_of), each.amount());
  }
  if (stacks.size() == 1) return;
  weighted_counts sizes{data.samples(), event};
  const std::uint64_t scale = imported::weight_of_count(names.catalog[event]);
  const bool is_by_weight = scale > 1 || !counts_samples(names.catalog[event]);
  const auto write_line = [&](std::uint32_t end, std::size_t /*depth*/) {
    if (!stacks.is_end(end)) return true;
    // Less than a period may be worth no sample.
    const std::uint64_t size =
        is_by_weight ? stacks.self(end).weight : sizes.take(stacks.self(end));
    if (size == 0) return true;
    const std::vector<text_id> path = stacks.path_to(end);
    for (const text_id& name : path) {
      out.write(names[name]);
      out.write(&name == &path.back() ? " " : ";");
    }
    size % scale == 0 ? out.print("{}\n", size / scale)
                      : out.print("{}\n", static_cast<double>(size) / static_cast<double>(scale));
    return true;
  };
  stacks.walk(
      write_line, [](std::uint32_t /*node*/) {},
      [&](std::uint32_t a, std::uint32_t b) {
        return names[stacks.label(a)] < names[stacks.label(b)];
      });
}

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::write_folded(const output& out,
                                                            const dataset& data) {
  const detail::first_event first{data, "folded"};
  detail::write_folded(sink_of(out), data, first.id);
  sink_of(out).finish();
  return first.warnings;
}
