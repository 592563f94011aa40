#pragma once

#include <opcore/reports/call_tree.hpp>
#include <opcore/reports/detail/grouped_stacks.hpp>
#include <opcore/reports/detail/tree_shaper.hpp>

namespace opcore {
namespace detail {

/// Lists `stacks` in `made`. Their `self` and `inclusive` are as in a top-down tree.
inline void list_nodes(tree& made, const tree_shaper& shaper, const tree_shaper::stack_tree& stacks,
                       const tree_options& options) {
  naming& names = naming_of(made.source);
  const std::vector<tally> totals = stacks.totals();
  const tally& whole = options.focus.empty() ? made.amount : totals[0];
  const auto name_at = [&](std::uint32_t node) -> const std::string& {
    return names.functions.name(shaper.place_of(stacks.label(node)).function);
  };
  stacks.walk(
      [&](std::uint32_t node, std::size_t depth) {
        const tally& total = totals[node];
        if (total.percent_of(whole) < options.threshold || total.samples + total.weight == 0 ||
            (options.depth != 0 && depth >= options.depth))
          return false;
        const auto [function, file, line] = shaper.place_of(stacks.label(node));
        made.nodes.push_back(
            {depth, {function, names}, stacks.self(node), total, names[file], line});
        return true;
      },
      [](std::uint32_t /*node*/) {},
      [&](std::uint32_t a, std::uint32_t b) {
        if (totals[a].weight != totals[b].weight) return totals[a].weight > totals[b].weight;
        return std::tie(name_at(a), b) < std::tie(name_at(b), a);
      });
}

/// Gives the nodes of a bottom-up tree the meaning that `tree_node` describes.
inline void relabel_bottom_up(tree& made, const tree_shaper& shaper,
                              const tree_shaper::stack_tree& top_down) {
  std::vector<tally> inclusive(naming_of(made.source).functions.size());
  top_down.add_up_inclusive(
      [&](std::uint32_t node) {
        return std::array{index(shaper.place_of(top_down.label(node)).function)};
      },
      [&](std::size_t function, const tally& sum) { inclusive[function] += sum; });
  for (tree_node& each : made.nodes) {
    each.self = std::exchange(each.inclusive, std::nullopt).value();
    if (each.depth == 0) each.inclusive = inclusive[index(id_of(each.function))];
  }
}

}  // namespace detail

OPCORE_API std::vector<tree> call_tree(const dataset& data, const any_policy& policy,
                                       const tree_options& options) {
  using namespace detail;
  naming& names = naming_of(data);
  if (name_pattern::has_details(options.focus)) name_all_functions(data);
  tree_shaper shaper{names, options};
  std::vector<tree> trees;
  for (grouped_stacks& group : group_stacks(data, policy)) {
    tree& made = trees.emplace_back(tree{std::move(group.head), options.direction});
    const auto stacks = shaper.shape(group.samples);
    if (options.direction == tree_direction::top_down) {
      list_nodes(made, shaper, stacks, options);
      continue;
    }
    list_nodes(made, shaper, shaper.inverted(stacks), options);
    if (options.focus.empty()) relabel_bottom_up(made, shaper, stacks);
    if (!options.focus.empty())
      for (tree_node& each : made.nodes) each.self = {};
    made.has_self = options.focus.empty();
  }
  if (!options.focus.empty() && !trees.empty()) check_included({{options.focus}}, names);
  return trees;
}

}  // namespace opcore
