#pragma once

#include <opcore/reports/sample_group.hpp>
#include <opcore/reports/tree_options.hpp>

namespace opcore {

/// A function at one place in a tree.
struct tree_node {
  std::size_t depth = 0;
  function_view function;
  /// Top-down, the samples in the function itself. Bottom-up, those in the function at depth 0 when
  /// it was called by this path.
  tally self{};
  /// With everything that it called. Bottom-up, only a function at depth 0 has one.
  std::optional<tally> inclusive{};
  /// With `call_sites`, the line of the call that links it to the node above, if that is known.
  std::string_view call_file{};
  std::uint32_t call_line = 0;
};

/// The call tree of one group of samples.
struct tree : sample_group {
  tree_direction direction{};
  std::vector<tree_node> nodes{};  ///< Depth first, and heaviest first among siblings.
  /// False for the callers of a focus, where each node has only `inclusive`: the cost of the focus
  /// when it was called by this path.
  bool has_self = true;
};

/// A call tree for each event and each key of `policy`, heaviest first. Throws if no function is
/// called as `focus` says.
///
///     for (const tree& each : call_tree(data, per_process))
///       for (const tree_node& node : each.nodes)
///         fmt::print("{:{}}{}\n", "", 2 * node.depth, node.function.name());
OPCORE_API std::vector<tree> call_tree(const dataset& data, const any_policy& policy = {},
                                       const tree_options& options = {});

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/reports/detail/call_tree_impl.hpp>
#endif
