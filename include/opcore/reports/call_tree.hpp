#pragma once

#include <opcore/analysis/sample_view.hpp>

namespace opcore::detail {

/// The stacks of one event, merged from their outermost or their innermost function. A function
/// that calls itself is one node.
class call_tree {
 public:
  enum class direction : std::uint8_t { top_down, bottom_up };

  /// A node as it is listed, after its parent.
  struct line {
    std::size_t depth = 0;
    function_id function{};
    tally self{};
    /// With everything that it called. Bottom-up, only a function at depth 0 has one.
    std::optional<tally> inclusive{};
  };

  call_tree(std::span<const sample_view> samples, event_id event, resolver& names, direction from)
      : names_{names}, from_{from} {
    for (const sample_view& each : samples)
      if (each.raw().event == event) add(each);
  }

  [[nodiscard]] const tally& total() const { return nodes_.front().through; }

  /// Depth first and heaviest first, without the branches under `threshold` percent.
  [[nodiscard]] std::vector<line> lines(double threshold) const {
    std::vector<std::vector<std::uint32_t>> children(nodes_.size());
    for (std::uint32_t i = 1; i < nodes_.size(); ++i)
      if (nodes_[i].through.percent_of(total()) >= threshold)
        children[nodes_[i].parent].push_back(i);
    std::vector<line> listed;
    std::vector<std::pair<std::uint32_t, std::size_t>> pending{{0, 0}};
    while (!pending.empty()) {
      const auto [position, depth] = pending.back();
      pending.pop_back();
      if (position != 0) listed.push_back(describe(nodes_[position], depth - 1));
      std::ranges::sort(children[position], [&](std::uint32_t a, std::uint32_t b) {
        return std::tie(nodes_[a].through.weight, names_.name_of(nodes_[b].function)) <
               std::tie(nodes_[b].through.weight, names_.name_of(nodes_[a].function));
      });
      for (const std::uint32_t child : children[position]) pending.emplace_back(child, depth + 1);
    }
    return listed;
  }

 private:
  struct node {
    std::uint32_t parent = 0;
    function_id function{};
    tally through{};
    tally ending{};
  };
  struct function_total {
    tally inclusive;
    const sample_view* last_counted = nullptr;
  };

  void add(const sample_view& taken) {
    path_.clear();
    names_.for_each_function(taken.raw().stack, [&](function_id each) {
      if (path_.empty() || path_.back() != each) path_.push_back(each);
      return true;
    });
    if (from_ == direction::top_down) std::ranges::reverse(path_);
    functions_.resize(names_.function_count());
    std::uint32_t at = 0;
    nodes_[at].through += taken.amount();
    for (const function_id each : path_) {
      const auto [entry, is_new] =
          positions_.try_emplace(pack(at, each), static_cast<std::uint32_t>(nodes_.size()));
      if (is_new) nodes_.push_back({at, each});
      at = entry->second;
      nodes_[at].through += taken.amount();
      function_total& sum = functions_[index(each)];
      if (std::exchange(sum.last_counted, &taken) != &taken) sum.inclusive += taken.amount();
    }
    nodes_[at].ending += taken.amount();
  }

  [[nodiscard]] line describe(const node& of, std::size_t depth) const {
    if (from_ == direction::top_down) return {depth, of.function, of.ending, of.through};
    return {depth, of.function, of.through,
            depth == 0 ? std::optional{functions_[index(of.function)].inclusive} : std::nullopt};
  }

  resolver& names_;
  direction from_;
  std::vector<node> nodes_{node{}};
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> positions_;
  std::vector<function_total> functions_;
  std::vector<function_id> path_;
};

}  // namespace opcore::detail
