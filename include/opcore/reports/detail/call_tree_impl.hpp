#pragma once

#include <opcore/reports/call_tree.hpp>
#include <opcore/reports/detail/grouped_stacks.hpp>

namespace opcore {
namespace detail {

/// The same stacks, merged from their innermost function.
inline function_tree<> inverted(const function_tree<>& top_down) {
  function_tree<> bottom_up;
  for (std::uint32_t end = 1; end < top_down.size(); ++end) {
    if (!top_down.is_end(end)) continue;
    std::uint32_t at = 0;
    for (std::uint32_t node = end; node != 0; node = top_down.parent(node))
      at = bottom_up.child(at, top_down.label(node));
    bottom_up.add(at, top_down.self(end));
  }
  return bottom_up;
}

/// Lists `stacks` in `made`. Their `self` and `inclusive` are as in a top-down tree.
inline void list_nodes(tree& made, const function_tree<>& stacks, double threshold) {
  naming& names = naming_of(made.source);
  const std::vector<tally> totals = stacks.totals();
  stacks.walk(
      [&](std::uint32_t node, std::size_t depth) {
        if (totals[node].percent_of(made.amount) < threshold) return false;
        made.nodes.push_back({depth, {stacks.label(node), names}, stacks.self(node), totals[node]});
        return true;
      },
      [](std::uint32_t /*node*/) {},
      [&](std::uint32_t a, std::uint32_t b) {
        return std::tie(totals[b].weight, names.functions.name(stacks.label(a)), b) <
               std::tie(totals[a].weight, names.functions.name(stacks.label(b)), a);
      });
}

}  // namespace detail

OPCORE_API std::vector<tree> call_tree(const dataset& data, const any_policy& policy,
                                       const tree_options& options) {
  using namespace detail;
  naming& names = naming_of(data);
  function_tree<> stacks{options.recursive_calls};
  std::vector<tree> trees;
  for (grouped_stacks& group : group_stacks(data, policy)) {
    tree& made = trees.emplace_back(tree{std::move(group.head), options.direction});
    stacks.clear();
    for (const sample_view* each : group.samples)
      stacks.add(stacks.node_of(names, each->raw().stack), each->amount());
    if (options.direction == tree_direction::top_down) {
      list_nodes(made, stacks, options.threshold);
      continue;
    }
    list_nodes(made, inverted(stacks), options.threshold);
    std::vector<tally> inclusive(names.functions.size());
    stacks.add_up_inclusive(
        [&](std::uint32_t node) { return std::array{index(stacks.label(node))}; },
        [&](std::size_t function, const tally& sum) { inclusive[function] += sum; });
    for (tree_node& each : made.nodes) {
      each.self = std::exchange(each.inclusive, std::nullopt).value();
      if (each.depth == 0) each.inclusive = inclusive[index(id_of(each.function))];
    }
  }
  return trees;
}

}  // namespace opcore
