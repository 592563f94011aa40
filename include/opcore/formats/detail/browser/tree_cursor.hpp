#pragma once

#include <opcore/formats/detail/browser/pane.hpp>

// The place in the call tree that the tree and the flame graph share.
namespace opcore::detail::browser {

/// The node at which the chosen function was chosen, or else its heaviest. It is 0 if there is
/// none.
inline std::size_t chosen_node(const view_state& state) {
  const auto& nodes = state.tree->nodes;
  std::size_t best = 0;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    if (nodes[i].function != state.chosen) continue;
    if (nodes[i].path == state.path) return i;
    if (best == 0 || nodes[i].inclusive.weight > nodes[best].inclusive.weight) best = i;
  }
  return best;
}

inline void choose_node(view_state& state, std::size_t node) {
  if (node == 0) return;
  state.choose(state.tree->nodes[node].function);
  state.path = state.tree->nodes[node].path;
}

inline std::size_t next_found_node(const view_state& state, std::size_t from, int direction) {
  return next_match(from, state.tree->nodes.size(), direction,
                    [&](std::size_t i) { return state.is_found(state.tree->nodes[i].function); });
}

}  // namespace opcore::detail::browser
