#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <opcore/base/ids.hpp>
#include <opcore/base/large_buffer.hpp>
#include <vector>

namespace opcore::detail {

/// Call stacks that share their callers. A stack is its innermost frame and its caller's stack,
/// and a caller always has the smaller id. Ids and labels count from 0 in 32 bits, and the id 0 is
/// the empty stack.
template <class Id, class Label>
class trie {
 public:
  struct node {
    Id caller{};
    Label leaf{};
    Id recent_callee{};  ///< The last one looked up that has callees itself.
  };

  /// Tries a caller's two likeliest callees, which needs no lookup. The empty stack if `is_leaf`
  /// holds for neither.
  template <class Test>
  [[nodiscard]] Id guess(Id caller, Test is_leaf) const {
    if (const Id first = first_callee(caller); first != Id{} && is_leaf((*this)[first].leaf))
      return first;
    const Id recent = (*this)[caller].recent_callee;
    return recent != Id{} && is_leaf((*this)[recent].leaf) ? recent : Id{};
  }

  Id intern(Id caller, Label leaf) {
    Id found = guess(caller, [&](Label each) { return each == leaf; });
    if (found != Id{}) return found;
    found = look_up_or_add(caller, leaf);
    if (first_callee(found) != Id{}) nodes_[position(caller)].recent_callee = found;
    return found;
  }

  /// The stack that is `only` alone. It needs no index of the others.
  Id intern_outermost(Label only) {
    for (; outermost_seen_ < nodes_.size(); ++outermost_seen_)
      if (const node& each = nodes_[outermost_seen_];
          each.caller == Id{} && outermost(each.leaf) == Id{})
        outermost(each.leaf) = Id(outermost_seen_);
    const Id found = outermost(only);
    return found != Id{} ? found : append(Id{}, only);
  }

  /// For a stack known to be new. A trie that is only appended to never builds its index.
  Id append(Id caller, Label leaf) {
    nodes_.push_back({caller, leaf});
    return Id(nodes_.size() - 1);
  }

  void reserve(std::size_t count) { nodes_.reserve(count); }

  /// Keeps the memory of the nodes.
  void clear() {
    nodes_.assign(1, {});
    index_ = {};
    outermost_.clear();
    indexed_ = outermost_seen_ = 1;
  }

  const node& operator[](Id id) const { return nodes_[position(id)]; }
  /// Counts the empty stack too.
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

 private:
  static std::size_t position(Id id) { return static_cast<std::size_t>(id); }

  /// Stacks are defined a path at a time, so most follow their caller. The empty stack if none
  /// does.
  [[nodiscard]] Id first_callee(Id caller) const {
    const std::size_t next = position(caller) + 1;
    return next < nodes_.size() && nodes_[next].caller == caller ? Id(next) : Id{};
  }

  /// For one that is not its caller's first callee.
  Id look_up_or_add(Id caller, Label leaf) {
    if (caller == Id{}) return intern_outermost(leaf);
    if (position(caller) + 1 == nodes_.size()) return append(caller, leaf);
    for (; indexed_ < nodes_.size(); ++indexed_)
      if (const node& each = nodes_[indexed_]; position(each.caller) + 1 != indexed_)
        index_.emplace(pack(each.caller, each.leaf), Id(indexed_));
    const auto [entry, is_new] = index_.try_emplace(pack(caller, leaf), Id(nodes_.size()));
    if (is_new) {
      nodes_.push_back({caller, leaf});
      ++indexed_;
    }
    return entry->second;
  }

  Id& outermost(Label only) {
    const auto at = static_cast<std::size_t>(only);
    if (at >= outermost_.size()) outermost_.resize(2 * at + 1);
    return outermost_[at];
  }

  large_vector<node> nodes_{node{}};
  // Of all but first callees.
  boost::unordered_flat_map<std::uint64_t, Id, boost::hash<std::uint64_t>, std::equal_to<>,
                            large_allocator<std::pair<const std::uint64_t, Id>>>
      index_;
  std::size_t indexed_ = 1;
  std::vector<Id> outermost_;  // By label.
  std::size_t outermost_seen_ = 1;
};

using stack_trie = trie<stack_id, frame_id>;

}  // namespace opcore::detail
