#pragma once

#include <opcore/reports/call_graph.hpp>
#include <opcore/reports/detail/function_tree.hpp>
#include <opcore/reports/detail/grouped_stacks.hpp>

namespace opcore {

OPCORE_API std::vector<graph> call_graph(const dataset& data, const any_policy& policy) {
  using namespace detail;
  naming& names = naming_of(data);
  function_tree<> stacks{recursion::kept, function_tree<>::equal_paths::apart};
  std::vector<std::size_t> positions;  // By function: its place among the nodes, if that has it.
  std::vector<graph> graphs;
  for (grouped_stacks& group : group_stacks(data, policy, data.arcs())) {
    graph& made = graphs.emplace_back(graph{std::move(group.head)});
    const auto node_for = [&](std::uint32_t node) {
      const function_view function{stacks.label(node), names};
      if (index(stacks.label(node)) >= positions.size()) positions.resize(names.functions.size());
      std::size_t& position = positions[index(stacks.label(node))];
      if (position < made.nodes.size() && made.nodes[position].function == function)
        return position;
      made.nodes.push_back({function});
      return position = made.nodes.size() - 1;
    };
    // Odd keys are functions, and even ones arcs. 0 is the call of an outermost function.
    interner<std::uint64_t> arcs;
    const auto keys_of = [&](std::uint32_t node) {
      const std::size_t callee = node_for(node);
      if (stacks.parent(node) == 0) return std::array{2 * callee + 1, std::size_t{0}};
      const std::size_t caller = positions[index(stacks.label(stacks.parent(node)))];
      const auto [arc, is_new] = arcs.insert(pack(caller, callee));
      if (is_new) made.arcs.push_back({caller, callee});
      return std::array{2 * callee + 1, 2 * std::size_t{arc} + 2};
    };
    // Stored arcs are no part of any function's total.
    for (const bool are_samples : {true, false}) {
      stacks.clear();
      stacks.for_each_sample(are_samples ? group.samples : group.stored_arcs,
                             [&](const sample_view& each) {
                               const std::uint32_t end = stacks.node_of(names, each.raw().stack);
                               if (are_samples && end != 0)
                                 made.nodes[node_for(end)].self += each.amount();
                               stacks.add(end, each.amount());
                             });
      stacks.add_up_inclusive(keys_of, [&](std::size_t key, const tally& sum) {
        if (key % 2 == 0 && key != 0) made.arcs[key / 2 - 1].amount += sum;
        if (key % 2 == 1 && are_samples) made.nodes[key / 2].inclusive += sum;
      });
    }
  }
  return graphs;
}

}  // namespace opcore
