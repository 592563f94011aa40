#pragma once

#include <opcore/analysis/tally.hpp>
#include <opcore/base/large_buffer.hpp>
#include <opcore/model/catalog.hpp>

namespace opcore::detail {

/// Adds up amounts along stacks. Callers that many stacks share are passed once, not once for each.
class stack_sums {
 public:
  explicit stack_sums(const catalog& catalog)
      : catalog_{catalog}, positions_(catalog.stack_count()) {
    reserve_large(nodes_, catalog.stack_count());
    nodes_.emplace_back();
  }

  void add(stack_id stack, const tally& amount) {
    const auto first_new = static_cast<std::uint32_t>(nodes_.size());
    std::uint32_t callee = 0;
    stack_id known = stack;
    for (; known != stack_id::empty && positions_[index(known)] == 0;
         known = catalog_.caller(known)) {
      nodes_.push_back({known, catalog_.leaf(known), callee});
      callee = positions_[index(known)] = static_cast<std::uint32_t>(nodes_.size() - 1);
    }
    node& joint = nodes_[positions_[index(known)]];
    if (callee != 0) nodes_[callee].sibling = std::exchange(joint.callee, callee);
    (callee != 0 ? nodes_[first_new] : joint).own += amount;
  }

  /// Goes depth first from the outermost frames, and then forgets all. It calls `enter(frame)`, and
  /// later `leave(sum)` with the amount of all stacks that pass through that frame.
  template <class Enter, class Leave>
  void drain(Enter enter, Leave leave) {
    std::vector<std::pair<std::uint32_t, tally>> path{{nodes_.front().callee, {}}};
    while (path.size() > 1 || path.back().first != 0) {
      if (const std::uint32_t next = path.back().first; next != 0) {
        const node& entered = nodes_[next];
        __builtin_prefetch(&nodes_[entered.sibling]);
        path.back().first = entered.sibling;
        path.emplace_back(entered.callee, entered.own);
        enter(entered.leaf);
      } else {
        leave(path.back().second);
        path[path.size() - 2].second += path.back().second;
        path.pop_back();
      }
    }
    for (const node& each : nodes_) positions_[index(each.stack)] = 0;
    nodes_.assign(1, {});
  }

 private:
  /// Links are positions in `nodes_`, where 0 is the empty stack and so means none.
  struct node {
    stack_id stack{};
    frame_id leaf{};
    std::uint32_t callee = 0;
    std::uint32_t sibling = 0;
    tally own{};
  };

  const catalog& catalog_;
  std::vector<std::uint32_t> positions_;
  std::vector<node> nodes_;
};

}  // namespace opcore::detail
