#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <opcore/base/ids.hpp>
#include <vector>

namespace opcore::detail {

/// Call stacks that share their callers. A stack is its innermost frame and its caller's stack,
/// and a caller always has the smaller id.
class stack_trie {
 public:
  struct node {
    stack_id caller{};
    frame_id leaf{};
  };

  stack_id intern(stack_id caller, frame_id leaf) {
    for (; indexed_ < nodes_.size(); ++indexed_)
      index_.emplace(pack(nodes_[indexed_].caller, nodes_[indexed_].leaf), stack_id(indexed_));
    const auto [entry, is_new] = index_.try_emplace(pack(caller, leaf), stack_id(nodes_.size()));
    if (is_new) {
      nodes_.push_back({caller, leaf});
      ++indexed_;
    }
    return entry->second;
  }

  /// For a stack known to be new. A trie that is only appended to never builds its index.
  stack_id append(stack_id caller, frame_id leaf) {
    nodes_.push_back({caller, leaf});
    return stack_id(nodes_.size() - 1);
  }

  const node& operator[](stack_id id) const { return nodes_[index(id)]; }
  /// Counts the empty stack too.
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

 private:
  std::vector<node> nodes_{node{}};
  boost::unordered_flat_map<std::uint64_t, stack_id> index_;
  std::size_t indexed_ = 1;
};

}  // namespace opcore::detail
