#pragma once

#include <opcore/reports/sample_group.hpp>

namespace opcore {

struct graph_node {
  function_view function;
  tally self{};
  tally inclusive{};  ///< With everything that it called.
};

/// The samples during which one function had called another.
struct graph_arc {
  std::size_t caller = 0;  ///< A position in `graph::nodes`.
  std::size_t callee = 0;
  tally amount{};
};

/// Who calls whom in one group of samples. A node and an arc count a sample once, however often
/// recursion repeats them on its stack.
struct graph : sample_group {
  std::vector<graph_node> nodes{};  ///< Every function on a stack, in no particular order.
  std::vector<graph_arc> arcs{};    ///< The same. They include those that a source has stored.
};

/// A call graph for each event and each key of `policy`, heaviest first.
///
///     for (const graph& each : call_graph(data, per_kernel))
///       for (const graph_arc& arc : each.arcs)
///         fmt::print("{} -> {}\n", each.nodes[arc.caller].function.name(),
///                    each.nodes[arc.callee].function.name());
OPCORE_API std::vector<graph> call_graph(const dataset& data, const any_policy& policy = {});

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/reports/detail/call_graph_impl.hpp>
#endif
