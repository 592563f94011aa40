#pragma once

#include <opcore/reports/detail/diff/cost_table.hpp>
#include <opcore/reports/differences.hpp>

namespace opcore::detail {

/// Charges each stack's change to its innermost own function, and keeps the functions that account
/// for at least half of a change that has a verdict: their own, or that of what they mostly ran.
/// So this finds no change by itself, and adds no false alarms.
inline std::vector<change_cause> find_causes(const cost_table& table,
                                             const std::vector<function_difference>& functions) {
  std::vector<std::size_t> positions(table.rows.size());
  for (std::size_t i = 0; i < functions.size(); ++i) positions[functions[i].number] = i;
  std::map<std::size_t, std::map<std::size_t, double>> changes;  // By own function, and by leaf.
  for (const auto& [stack, cost] : table.stacks)
    if (const auto own =
            std::ranges::find_if(stack, [&](auto row) { return table.rows[row].is_own; });
        own != stack.end() && samples_in(cost) != 0)
      changes[positions[*own]][positions[stack.front()]] +=
          table.mean(cost, 1) - table.mean(cost, 0);

  const auto explains = [](double change, const cost_difference& cost) {
    return cost.outcome == (change > 0 ? verdict::slower : verdict::faster) &&
           change / (cost.mean[1] - cost.mean[0]) >= 0.5;
  };
  std::vector<change_cause> causes;
  for (const auto& [own, by_leaf] : changes) {
    double change = 0;
    for (const auto& each : by_leaf) change += each.second;
    const auto [leaf, part] = *std::ranges::max_element(
        by_leaf, {}, [&](const auto& each) { return each.second * change; });
    const bool is_mostly_there = change != 0 && part / change >= 0.5;
    if (explains(change, functions[own].inclusive) || explains(change, functions[own].self) ||
        (is_mostly_there && explains(part, functions[leaf].self)))
      causes.push_back(
          {own, change, is_mostly_there && leaf != own ? std::optional{leaf} : std::nullopt});
  }
  std::ranges::stable_sort(causes, {},
                           [](const change_cause& each) { return -std::abs(each.change); });
  return causes;
}

}  // namespace opcore::detail
