#pragma once

#include <opcore/reports/detail/function_tree.hpp>
#include <opcore/reports/sample_group.hpp>

namespace opcore {

/// Whether a tree starts from the outermost functions, or from those that were running.
enum class tree_direction : std::uint8_t { top_down, bottom_up };

struct tree_options {
  tree_direction direction = tree_direction::top_down;
  double threshold = 0;  ///< Branches under this percentage of their tree are left out.
  recursion recursive_calls = recursion::folded;
};

/// A function at one place in a tree.
struct tree_node {
  std::size_t depth = 0;
  function_view function;
  /// Top-down, the samples in the function itself. Bottom-up, those in the function at depth 0 when
  /// it was called by this path.
  tally self{};
  /// With everything that it called. Bottom-up, only a function at depth 0 has one.
  std::optional<tally> inclusive{};
};

/// The call tree of one group of samples.
struct tree : sample_group {
  tree_direction direction{};
  std::vector<tree_node> nodes{};  ///< Depth first, and heaviest first among siblings.
};

/// A call tree for each event and each key of `policy`, heaviest first.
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
