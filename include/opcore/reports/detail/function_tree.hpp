#pragma once

#include <numeric>
#include <opcore/analysis/sample_view.hpp>

namespace opcore {

/// Whether a function that calls itself directly is one node of a tree, or a node for each level.
enum class recursion : std::uint8_t { folded, kept };

namespace detail {

/// Tells which entry of a key is the outermost on a stack, so that recursion is counted once. Keys
/// are small numbers.
class recursion_guard {
 public:
  /// True unless the stack holds the key already.
  bool enter(std::size_t key) {
    if (key >= depths_.size()) depths_.resize(2 * key + 1);
    entered_.push_back(key);
    return depths_[key]++ == 0;
  }

  /// Takes off the latest key, and gives it if that was its outermost entry.
  std::optional<std::size_t> leave() {
    const std::size_t key = entered_.back();
    entered_.pop_back();
    return --depths_[key] == 0 ? std::optional{key} : std::nullopt;
  }

  void clear() {
    while (!entered_.empty()) leave();
  }

 private:
  std::vector<std::uint32_t> depths_;
  std::vector<std::size_t> entered_;
};

/// Stacks, merged from their outermost function. Trees, graphs, flame graphs, comparisons and
/// exports are all made from one. A node's `Label` is a function, or a 32-bit id for whatever else
/// a report tells apart. Nodes are numbered as they are made, so a parent precedes its children.
template <class Label = function_id>
class function_tree {
 public:
  using node_id = std::uint32_t;
  static constexpr node_id root = 0;  ///< It has no label.

  /// Stacks that differ only in their call sites have equal paths. A report that just adds up over
  /// the tree can leave those `apart`, which saves a lookup for each node.
  enum class equal_paths : std::uint8_t { merged, apart };

  explicit function_tree(recursion calls = recursion::kept, equal_paths paths = equal_paths::merged)
      : calls_{calls}, paths_{paths} {}

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] node_id parent(node_id node) const { return nodes_[node].caller; }
  [[nodiscard]] Label label(node_id node) const { return nodes_[node].leaf; }
  /// Of the stacks that end at a node.
  [[nodiscard]] tally self(node_id node) const {
    return node < self_.size() ? self_[node] : tally{};
  }

  [[nodiscard]] bool is_end(node_id node) const {
    return self(node).weight != 0 || self(node).samples != 0;
  }

  node_id child(node_id above, Label next) {
    if (calls_ == recursion::folded && above != root && label(above) == next) return above;
    return paths_ == equal_paths::merged ? nodes_.intern(above, next) : nodes_.append(above, next);
  }

  /// The node at which `stack` ends, below `top`. `add_labels(frame, labels)` appends those of the
  /// nodes that stand for one of its frames, from the innermost. Callers that earlier stacks have
  /// passed below the same `top` are not visited again.
  template <class AddLabels>
  node_id node_of_frames(naming& names, stack_id stack, node_id top, AddLabels add_labels) {
    names.note_stack_walk();
    if (ends_.size() != names.catalog.stack_count()) {
      // Most trees have about a node for each stack.
      ends_.resize(names.catalog.stack_count());
      reserve(ends_.size());
    }
    // Frames are named from the innermost, as everywhere, and nodes are made from the outermost.
    for (; stack != stack_id::empty && !is_known(stack, top); stack = names.catalog.caller(stack)) {
      names.frames.innermost(names.catalog.leaf(stack));
      unknown_.push_back(stack);
    }
    node_id at = stack == stack_id::empty ? top : ends_[index(stack)].node;
    for (; !unknown_.empty(); unknown_.pop_back()) {
      add_labels(names.catalog.leaf(unknown_.back()), labels_);
      for (; !labels_.empty(); labels_.pop_back()) at = child(at, labels_.back());
      ends_[index(unknown_.back())] = {generation_, top, at};
    }
    return at;
  }

  /// The same with a node for each function that stands for a frame, labelled `label_of(function)`.
  template <class LabelOf = std::identity>
  node_id node_of(naming& names, stack_id stack, node_id top = root, LabelOf label_of = {}) {
    return node_of_frames(names, stack, top, [&](frame_id frame, std::vector<Label>& labels) {
      for (const code_location& each : names.frames.shown_functions(frame))
        labels.push_back(label_of(each.function));
    });
  }

  /// The same, but the empty stack gets a node too: that of the function which tables charge it to.
  template <class LabelOf = std::identity>
  node_id nonempty_node_of(naming& names, stack_id stack, node_id top = root,
                           LabelOf label_of = {}) {
    if (stack != stack_id::empty) return node_of(names, stack, top, label_of);
    return child(top, label_of(names.frames.holder(names.catalog.leaf(stack))));
  }

  /// For a `visit` that asks for each sample's node, whose way is fetched ahead.
  template <class Visit>
  void for_each_sample(std::span<const sample_view* const> samples, Visit visit) {
    constexpr std::size_t ahead = 8;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (i + ahead < samples.size()) prefetch_callers(*samples[i + ahead]);
      visit(*samples[i]);
    }
  }

  /// Room that is never used costs nothing, unlike growing.
  void reserve(std::size_t nodes) {
    nodes_.reserve(nodes);
    self_.reserve(nodes);
  }

  /// The labels that lead to a node, from the outermost.
  [[nodiscard]] std::vector<Label> path_to(node_id node) const {
    std::vector<Label> path;
    for (; node != root; node = parent(node)) path.push_back(label(node));
    return {path.rbegin(), path.rend()};
  }

  void add(node_id node, const tally& amount) {
    if (node >= self_.size()) self_.resize(size());
    self_[node] += amount;
  }

  /// For each node, the amount of all stacks that pass through it.
  [[nodiscard]] std::vector<tally> totals() const {
    std::vector<tally> sums;
    reserve_large(sums, size());
    sums.assign(self_.begin(), self_.end());
    sums.resize(size());
    for (auto node = node_id(size() - 1); node != root; --node) sums[parent(node)] += sums[node];
    return sums;
  }

  /// Goes depth first through all but the root. `enter(node, depth)` returns false to pass over the
  /// node and all below it; otherwise `leave(node)` follows its children. Siblings come in the
  /// order that `before` gives, and by default as they were made.
  template <class Enter, class Leave, class Before = std::less<>>
  void walk(Enter enter, Leave leave, Before before = {}) const {
    large_vector<node_id> starts(size() + 1);  // Of each node's children.
    large_vector<node_id> children(size());
    for (node_id node = 1; node < size(); ++node) ++starts[parent(node)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (auto node = node_id(size() - 1); node != root; --node)
      children[--starts[parent(node)]] = node;
    std::vector<std::pair<node_id, node_id>> path;  // A node, and the position of its next child.
    const auto descend_to = [&](node_id node) {
      if constexpr (!std::same_as<Before, std::less<>>)
        std::sort(children.begin() + starts[node], children.begin() + starts[node + 1], before);
      for (node_id at = starts[node]; at != starts[node + 1]; ++at)
        prefetch_node(children[at], starts);
      path.emplace_back(node, starts[node]);
    };
    for (descend_to(root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next == starts[node + 1]) {
        if (node != root) leave(node);
        path.pop_back();
      } else if (const node_id entered = children[next++]; enter(entered, path.size() - 1)) {
        descend_to(entered);
      }
    }
  }

  /// Calls `add(key, total)` for the outermost node of each key on every path, so that a stack
  /// counts once for a key. `keys_of(node)` gives an array of small numbers.
  template <class KeysOf, class Add>
  void add_up_inclusive(KeysOf keys_of, Add add) const {
    recursion_guard on_stack;
    std::vector<tally> sums(1);  // Of the nodes on the way down.
    walk(
        [&](node_id node, std::size_t /*depth*/) {
          for (const std::size_t key : keys_of(node)) on_stack.enter(key);
          sums.push_back(self(node));
          return true;
        },
        [&](node_id node) {
          for (std::size_t i = 0; i < std::tuple_size_v<decltype(keys_of(node))>; ++i)
            if (const auto key = on_stack.leave()) add(*key, sums.back());
          sums.end()[-2] += sums.back();
          sums.pop_back();
        });
  }

  /// Keeps its memory, for the next tree of the same profile.
  void clear() {
    nodes_.clear();
    self_.clear();
    ++generation_;
  }

 private:
  struct end_of_stack {
    std::uint32_t generation = 0;
    node_id top = root;
    node_id node = root;
  };

  /// A new stack's own nodes are side by side in the catalog, and where they branch off is not.
  void prefetch_callers(const sample_view& later) const {
    const catalog& catalog = later.catalog();
    stack_id at = later.raw().stack;
    for (int i = 0; i < 8 && index(catalog.caller(at)) + 1 == index(at); ++i)
      at = catalog.caller(at);
    if (index(at) < ends_.size()) __builtin_prefetch(&ends_[index(catalog.caller(at))]);
  }

  void prefetch_node(node_id node, const large_vector<node_id>& starts) const {
    __builtin_prefetch(&nodes_[node]);
    __builtin_prefetch(&starts[node]);
    if (node < self_.size()) __builtin_prefetch(&self_[node]);
  }

  [[nodiscard]] bool is_known(stack_id stack, node_id top) const {
    return ends_[index(stack)].generation == generation_ && ends_[index(stack)].top == top;
  }

  recursion calls_;
  equal_paths paths_;
  trie<node_id, Label> nodes_;
  large_vector<tally> self_;
  large_vector<end_of_stack> ends_;  // By stack.
  std::uint32_t generation_ = 1;
  std::vector<stack_id> unknown_;
  std::vector<Label> labels_;  // Of one frame.
};

}  // namespace detail
}  // namespace opcore
