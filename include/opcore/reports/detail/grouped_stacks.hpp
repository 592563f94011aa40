#pragma once

#include <list>
#include <opcore/reports/sample_group.hpp>

namespace opcore::detail {

struct grouped_stacks {
  sample_group head;
  std::vector<const sample_view*> samples{};
  std::vector<const sample_view*> stored_arcs{};
  std::list<sample_view> parts{};  ///< Of the waits that slices of time have cut.
};

/// Splits a dataset by a policy, in the order of a table's rows.
inline std::deque<grouped_stacks> group_stacks(const dataset& data, const any_policy& policy,
                                               std::span<const sample_view> stored_arcs = {}) {
  grouping groups{policy};
  std::deque<grouped_stacks> all;
  const auto group_at = [&](std::size_t position, const sample_view& taken) -> grouped_stacks& {
    return position < all.size() ? all[position]
                                 : all.emplace_back(grouped_stacks{{{}, data, taken}});
  };
  for (const sample_view& each : data)
    groups.add(each, [&](std::size_t position, const sample_view& part) {
      grouped_stacks& group = group_at(position, part);
      group.samples.push_back(&part == &each ? &each : &group.parts.emplace_back(part));
    });
  for (const sample_view& each : stored_arcs)
    group_at(groups.row_of(each), each).stored_arcs.push_back(&each);
  std::vector<row> rows = groups.take_rows();
  for (std::size_t i = 0; i < all.size(); ++i) static_cast<row&>(all[i].head) = std::move(rows[i]);
  std::ranges::stable_sort(all, is_listed_before, &grouped_stacks::head);
  return all;
}

}  // namespace opcore::detail
