#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// The stacks of a dataset as a tree of frames, so that two calls in one function stay apart. A
/// node's weight is its samples' share of their event, which lets all events be ranked together.
class frame_tree : public function_tree<frame_id> {
 public:
  /// The weight of all samples of one event.
  static constexpr std::uint64_t whole_event = std::uint64_t{1} << 40U;

  explicit frame_tree(const dataset& data)
      : function_tree{recursion::kept, equal_paths::apart},
        nodes_by_stack_(data.catalog().stack_count()) {
    std::vector<tally> events(data.catalog().event_count());
    for (const sample_view& each : data) events.at(index(each.raw().event)) += each.amount();
    for (const sample_view& each : data) {
      naming_of(data).note_stack_walk();
      const tally& all = events[index(each.raw().event)];
      const double percent = std::max(each.amount().percent_of(all),
                                      tally{0, each.amount().samples}.percent_of({0, all.samples}));
      add(insert(data.catalog(), each.raw().stack),
          {1, static_cast<std::uint64_t>(percent / 100 * whole_event)});
    }
  }

  /// The node at which a sample of the dataset ends.
  [[nodiscard]] node_id end_of(const sample_view& taken) const {
    return nodes_by_stack_[index(taken.raw().stack)];
  }

 private:
  /// The empty stack gets a node too: that of the frame which tables charge it to.
  node_id insert(const catalog& catalog, stack_id stack) {
    if (stack == stack_id::empty) {
      node_id& known = nodes_by_stack_[index(stack)];
      if (known == root) known = child(root, catalog.leaf(stack));
      return known;
    }
    for (; stack != stack_id::empty && nodes_by_stack_[index(stack)] == root;
         stack = catalog.caller(stack))
      new_stacks_.push_back(stack);
    node_id at = stack == stack_id::empty ? root : nodes_by_stack_[index(stack)];
    for (; !new_stacks_.empty(); new_stacks_.pop_back())
      at = nodes_by_stack_[index(new_stacks_.back())] = child(at, catalog.leaf(new_stacks_.back()));
    return at;
  }

  std::vector<node_id> nodes_by_stack_;
  std::vector<stack_id> new_stacks_;
};

}  // namespace opcore::detail
