#pragma once

#include <array>
#include <opcore/reports/detail/frame_kind.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// Stacks merged by name from their outermost frame. It owns its names, so that the stacks may
/// come from several profiles.
class flame_tree {
 public:
  enum class label_id : std::uint32_t {};
  using label = std::pair<std::string, frame_kind>;

  struct node {
    label_id title{};
    std::uint64_t samples = 0;
    std::array<double, 2> costs{};  ///< The second is for the other side of a comparison.

    [[nodiscard]] double size() const { return costs[0] + costs[1]; }
  };

  /// A node's place in the picture. `left` is in units of cost.
  struct box {
    std::uint32_t position = 0;
    std::size_t depth = 0;
    double left = 0;
  };

  flame_tree() { nodes_.push_back({intern("all", frame_kind::group)}); }

  const node& operator[](std::uint32_t position) const { return nodes_[position]; }
  const label& operator[](label_id id) const { return labels_[id]; }
  [[nodiscard]] const node& root() const { return nodes_.front(); }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  label_id intern(const std::string& name, frame_kind kind) { return labels_.intern({name, kind}); }

  /// Gives a label the name that its boxes show, in place of the whole one.
  void shorten(label_id id, const std::string& name) { short_names_.try_emplace(id, name); }

  [[nodiscard]] const std::string& short_name(label_id id) const {
    const auto found = short_names_.find(id);
    return found != short_names_.end() ? found->second : labels_[id].first;
  }

  /// Adds a stack, given from its innermost frame. A very deep one loses its middle, because its
  /// ends say who asked for the work and what did it.
  void add(std::span<const label_id> stack, std::uint64_t samples, double cost,
           std::size_t side = 0) {
    constexpr std::size_t outer = 160;
    constexpr std::size_t inner = 39;
    std::uint32_t at = 0;
    const auto count = [&] {
      nodes_[at].samples += samples;
      nodes_[at].costs.at(side) += cost;
    };
    count();
    for (std::size_t left = stack.size(); left > 0; --left) {
      label_id next = stack[left - 1];
      if (stack.size() - left == outer && left > inner + 1) {
        next = intern("[frames left out]", frame_kind::group);
        left = inner + 1;
      }
      at = links_.child(at, next);
      if (at == nodes_.size()) nodes_.push_back({next});
      count();
    }
  }

  /// Places the `most` largest nodes that have `least_share` of the whole, parents first and
  /// siblings by name. What is left out still counts in its parent.
  [[nodiscard]] std::vector<box> arrange(std::size_t most, double least_share) const {
    std::vector<std::uint32_t> kept;
    for (std::uint32_t i = 1; i < nodes_.size(); ++i)
      if (nodes_[i].size() > least_share * root().size()) kept.push_back(i);
    // No child is larger or older than its parent, so this never keeps an orphan.
    std::ranges::stable_sort(kept, std::greater{}, [&](auto i) { return nodes_[i].size(); });
    kept.resize(std::min(kept.size(), most));
    std::ranges::sort(kept, {}, [&](auto i) {
      return std::pair<std::uint32_t, const label&>{links_.parent(i), (*this)[nodes_[i].title]};
    });
    std::vector<box> boxes{box{}};
    std::map<std::uint32_t, box> next_child{{0, {0, 1, 0}}};
    for (const std::uint32_t position : kept) {
      box& free = next_child.at(links_.parent(position));
      boxes.push_back({position, free.depth, free.left});
      next_child[position] = {0, free.depth + 1, free.left};
      free.left += nodes_[position].size();
    }
    return boxes;
  }

 private:
  interner<label, label_id> labels_;
  std::map<label_id, std::string> short_names_;
  function_tree<label_id> links_;
  std::vector<node> nodes_;
};

}  // namespace opcore::detail
