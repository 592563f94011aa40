#pragma once

#include <opcore/reports/detail/function_tree.hpp>

namespace opcore {

/// Whether a tree starts from the outermost functions, or from those that were running.
enum class tree_direction : std::uint8_t { top_down, bottom_up };

struct tree_options {
  tree_direction direction = tree_direction::top_down;
  double threshold = 0;  ///< Branches under this percentage of their tree are left out.
  recursion recursive_calls = recursion::folded;
  /// A name or glob. Top-down, the tree then has only those functions and what they call, and
  /// bottom-up their callers. `threshold` is then a percentage of their cost.
  std::string focus{};
  std::size_t depth = 0;    ///< If it is not 0, a tree has only so many levels.
  bool call_sites = false;  ///< Keeps the calls of different lines apart, and gives those lines.
  /// Of a run of inlined library functions only the first is kept, and `main` becomes a root.
  bool folds_library = false;
};

}  // namespace opcore
