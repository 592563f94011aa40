#pragma once

#include <opcore/analysis/sample_view.hpp>

namespace opcore::detail {

/// The sampled stacks as one tree of functions, numbered depth first. Unlike a `call_tree` it has
/// no sums, and keeps every level of a recursion: the page adds up whatever its reader selects.
class html_stacks {
 public:
  struct node {
    std::uint32_t depth = 0;  ///< 0 for the root, which is node 0 and has no function.
    function_id function{};
  };

  html_stacks(std::span<const sample_view> samples, resolver& names)
      : links_of_stacks_(names.names().stack_count()) {
    for (const sample_view& each : samples) add(each.raw().stack, names);
    link_ids_ = decltype(link_ids_){};
    number_depth_first();
  }

  [[nodiscard]] const std::vector<node>& nodes() const { return nodes_; }
  /// Where the stack of one of the samples ends.
  [[nodiscard]] std::uint32_t node_of(stack_id stack) const {
    return numbers_[links_of_stacks_[index(stack)]];
  }

 private:
  struct link {
    std::uint32_t parent = 0;
    function_id function{};
  };

  std::uint32_t link_to(std::uint32_t parent, function_id function) {
    const auto [entry, is_new] =
        link_ids_.try_emplace(pack(parent, function), static_cast<std::uint32_t>(links_.size()));
    if (is_new) links_.push_back({parent, function});
    return entry->second;
  }

  void add(stack_id stack, resolver& names) {
    const catalog& catalog = names.names();
    if (stack == stack_id::empty)
      links_of_stacks_[0] = link_to(0, names.holder_of(catalog.leaf(stack)));
    for (; stack != stack_id::empty && links_of_stacks_[index(stack)] == 0;
         stack = catalog.caller(stack))
      unlinked_.push_back(stack);
    std::uint32_t at = stack == stack_id::empty ? 0 : links_of_stacks_[index(stack)];
    for (; !unlinked_.empty(); unlinked_.pop_back()) {
      names.for_each_function(unlinked_.back(), [&](function_id each) {
        frame_functions_.push_back(each);
        return names[each].is_inlined;
      });
      for (; !frame_functions_.empty(); frame_functions_.pop_back())
        at = link_to(at, frame_functions_.back());
      links_of_stacks_[index(unlinked_.back())] = at;
    }
  }

  /// A parent precedes its children among the links, so two passes do without recursion.
  void number_depth_first() {
    std::vector<std::uint32_t> sizes(links_.size(), 1);
    for (std::size_t i = links_.size() - 1; i > 0; --i) sizes[links_[i].parent] += sizes[i];
    std::vector<std::uint32_t> next_child(links_.size(), 1);
    numbers_.resize(links_.size());
    nodes_.resize(links_.size());
    for (std::size_t i = 1; i < links_.size(); ++i) {
      const std::uint32_t parent = links_[i].parent;
      numbers_[i] = next_child[parent];
      next_child[parent] += sizes[i];
      next_child[i] = numbers_[i] + 1;
      nodes_[numbers_[i]] = {nodes_[numbers_[parent]].depth + 1, links_[i].function};
    }
  }

  std::vector<link> links_{link{}};
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> link_ids_;
  std::vector<std::uint32_t> links_of_stacks_;
  std::vector<stack_id> unlinked_;
  std::vector<function_id> frame_functions_;
  std::vector<std::uint32_t> numbers_;
  std::vector<node> nodes_;
};

}  // namespace opcore::detail
