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
      const tally& all = events[index(each.raw().event)];
      const double percent = std::max(each.amount().percent_of(all),
                                      tally{0, each.amount().samples}.percent_of({0, all.samples}));
      add(insert(naming_of(data), each.raw().stack),
          {1, static_cast<std::uint64_t>(percent / 100 * whole_event)});
    }
  }

  /// The node at which a sample of the dataset ends.
  [[nodiscard]] node_id end_of(const sample_view& taken) const {
    return nodes_by_stack_[index(taken.raw().stack)];
  }

 private:
  /// The empty stack gets a node too: that of the frame which tables charge it to.
  node_id insert(naming& names, stack_id stack) {
    node_id& known = nodes_by_stack_[index(stack)];
    if (known == root)
      known = node_of_frames(names, stack, root,
                             [](frame_id each, auto& labels) { labels.push_back(each); });
    if (known == root) known = child(root, names.catalog.leaf(stack));
    return known;
  }

  std::vector<node_id> nodes_by_stack_;
};

}  // namespace opcore::detail
