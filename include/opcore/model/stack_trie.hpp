#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <opcore/base/ids.hpp>
#include <opcore/base/large_buffer.hpp>
#include <vector>

namespace opcore::detail {

/// Call stacks that share their callers. A stack is its innermost frame and its caller's stack,
/// and a caller always has the smaller id.
class stack_trie {
 public:
  struct node {
    stack_id caller{};
    frame_id leaf{};
    stack_id recent_callee{};  ///< The last one looked up that has callees itself.
  };

  /// Tries a caller's two likeliest callees, which needs no lookup. The empty stack if `is_leaf`
  /// holds for neither.
  template <class Test>
  [[nodiscard]] stack_id guess(stack_id caller, Test is_leaf) const {
    if (const stack_id first = first_callee(caller);
        first != stack_id::empty && is_leaf((*this)[first].leaf))
      return first;
    const stack_id recent = (*this)[caller].recent_callee;
    return recent != stack_id::empty && is_leaf((*this)[recent].leaf) ? recent : stack_id::empty;
  }

  stack_id intern(stack_id caller, frame_id leaf) {
    stack_id found = guess(caller, [&](frame_id each) { return each == leaf; });
    if (found != stack_id::empty) return found;
    found = intern_innermost(caller, leaf);
    if (first_callee(found) != stack_id::empty) nodes_[index(caller)].recent_callee = found;
    return found;
  }

  /// Like `intern`, but skips the recent-callee hint: leaves vary too much for it to pay.
  stack_id intern_innermost(stack_id caller, frame_id leaf) {
    if (index(caller) + 1 == nodes_.size()) return append(caller, leaf);
    if (const stack_id first = first_callee(caller);
        first != stack_id::empty && (*this)[first].leaf == leaf)
      return first;
    for (; indexed_ < nodes_.size(); ++indexed_)
      if (const node& each = nodes_[indexed_]; index(each.caller) + 1 != indexed_)
        index_.emplace(pack(each.caller, each.leaf), stack_id(indexed_));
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
  /// Stacks are defined a path at a time, so most follow their caller. The empty stack if none
  /// does.
  [[nodiscard]] stack_id first_callee(stack_id caller) const {
    const std::size_t next = index(caller) + 1;
    return next < nodes_.size() && nodes_[next].caller == caller ? stack_id(next) : stack_id::empty;
  }

  std::vector<node, large_allocator<node>> nodes_{node{}};
  // Of all but first callees.
  boost::unordered_flat_map<std::uint64_t, stack_id, boost::hash<std::uint64_t>, std::equal_to<>,
                            large_allocator<std::pair<const std::uint64_t, stack_id>>>
      index_;
  std::size_t indexed_ = 1;
};

}  // namespace opcore::detail
