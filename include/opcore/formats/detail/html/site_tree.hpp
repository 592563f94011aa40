#pragma once

#include <opcore/formats/detail/html/code.hpp>
#include <opcore/formats/detail/html/frame_tree.hpp>

namespace opcore::detail {

/// The stacks as the page has them: a tree of functions, in which calls from different instructions
/// of a listed function are different nodes. It has no sums, as the page adds up what its reader
/// selects.
class site_tree {
 public:
  struct call {
    function_id callee{};
    std::uint32_t site = 0;  ///< The call's place in the caller's listing, from 1; else 0.
  };

  site_tree(const frame_tree& frames, html_code& code, naming& names) : nodes_(frames.size()) {
    interner<std::uint64_t> listed_calls;  // By the calling frame and the callee.
    recursion_guard on_stack;
    frames.walk(
        [&](std::uint32_t frame, std::size_t depth) {
          const std::uint32_t caller = frames.parent(frame);
          const auto functions = names.frames.shown_functions(frames.label(frame));
          const function_id holder = functions.back().function;
          const std::uint32_t site = depth == 0 ? 0 : code.place_of(frames.label(caller), names);
          // A stack counts once for a call, however often it has it. Leaving out the site of the
          // repeats keeps a recursion with two calls from doubling the tree at each level.
          const bool is_first = on_stack.enter(
              site == 0 ? 0 : 1 + listed_calls.intern(pack(frames.label(caller), holder)));
          std::uint32_t at = child(nodes_[caller], holder, is_first ? site : 0);
          for (std::size_t i = functions.size() - 1; i > 0; --i)
            at = child(at, functions[i - 1].function, 0);
          nodes_[frame] = at;
          return true;
        },
        [&](std::uint32_t /*frame*/) { on_stack.leave(); });
  }

  /// Counts the root too.
  [[nodiscard]] std::size_t size() const { return tree_.size(); }
  /// The innermost function's node, for a node of the `frame_tree`.
  [[nodiscard]] std::uint32_t node_for(std::uint32_t frame) const { return nodes_[frame]; }

  /// Calls `visit(node, depth, call)` for all but the root, depth first.
  template <class Visit>
  void for_each(Visit visit) const {
    tree_.walk(
        [&](std::uint32_t node, std::size_t depth) {
          const auto [callee, site] = calls_[tree_.label(node)];
          visit(node, depth, call{callee, site});
          return true;
        },
        [](std::uint32_t /*node*/) {});
  }

 private:
  enum class call_id : std::uint32_t {};

  std::uint32_t child(std::uint32_t caller, function_id callee, std::uint32_t site) {
    return tree_.child(caller, calls_.intern({callee, site}));
  }

  interner<std::pair<function_id, std::uint32_t>, call_id> calls_;
  function_tree<call_id> tree_;
  std::vector<std::uint32_t> nodes_;
};

}  // namespace opcore::detail
