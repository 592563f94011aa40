#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <opcore/formats/detail/browser/tree_cursor.hpp>

namespace opcore::detail::browser {

/// The call tree, whose branches open and close.
class tree_pane final : public list_pane {
 public:
  explicit tree_pane(view_state& state) : list_pane{state} {}

  void refresh() override { reveal(chosen_node(state_)); }

  bool press(const std::string& key) override {
    if (cursor_ >= size()) return false;
    std::size_t at = rows_[cursor_];
    const bool is_open = open_.contains(node(at).path) && has_children(at);
    if ((key == "Left" || key == "Enter" || key == "-") && is_open) {
      open_.erase(node(at).path);
    } else if (key == "Left") {
      at = node(at).parent != 0 ? node(at).parent : at;
    } else if (key == "Right" && is_open) {
      ++at;
    } else if (key == "Right" || key == "Enter" || key == "+") {
      open_.insert(node(at).path);
    } else if (key == "*") {
      while (has_children(at) && node(at + 1).inclusive.weight > node(at).self.weight) ++at;
    } else {
      return list_pane::press(key);
    }
    choose_node(state_, at);
    reveal(at);
    return true;
  }

  void find(int direction) override {
    const std::size_t found =
        next_found_node(state_, cursor_ < size() ? rows_[cursor_] : 0, direction);
    choose_node(state_, found);
    reveal(found);
  }

  std::vector<styled_line> draw(std::size_t width, std::size_t height) override {
    // Deep branches move to the left, so that the cursor's name has room.
    const std::size_t most_levels = std::max<std::size_t>(width, 72) / 2 - 30;
    const std::size_t depth = cursor_ < size() ? node(rows_[cursor_]).depth : 0;
    hidden_levels_ = std::clamp(hidden_levels_, depth - std::min(depth, most_levels),
                                depth - std::min<std::size_t>(depth, 3));
    return list_pane::draw(width, height);
  }

  [[nodiscard]] std::string_view hints() const override {
    return "Right open  Left close  * hottest path";
  }

 private:
  [[nodiscard]] const tree_snapshot::node& node(std::size_t i) const {
    return state_.tree->nodes[i];
  }
  [[nodiscard]] bool has_children(std::size_t i) const { return node(i).end != i + 1; }

  /// Opens all above a node, and puts the cursor on it.
  void reveal(std::size_t wanted) {
    for (std::size_t at = node(wanted).parent; at != 0; at = node(at).parent)
      open_.insert(node(at).path);
    rows_.clear();
    for (std::size_t i = 1; i < node(0).end; i = open_.contains(node(i).path) ? i + 1 : node(i).end)
      rows_.push_back(i);
    cursor_ = std::ranges::lower_bound(rows_, wanted) - rows_.begin();
  }

  [[nodiscard]] std::size_t size() const override { return rows_.size(); }
  [[nodiscard]] std::size_t function_at(std::size_t i) const override {
    return node(rows_[i]).function;
  }

  void move_to(std::size_t i) override {
    cursor_ = i;
    if (i < size()) choose_node(state_, rows_[i]);
  }

  [[nodiscard]] std::string titles(std::size_t width) const override {
    return "  incl.    self " + name_titles(width, 16);
  }

  styled_line row(std::size_t i, std::size_t width) override {
    const tree_snapshot::node& each = node(rows_[i]);
    const std::size_t level = each.depth - std::min(each.depth, hidden_levels_ + 1);
    const char* mark = each.depth <= hidden_levels_ ? "<"
                       : !has_children(rows_[i])    ? " "
                       : open_.contains(each.path)  ? "-"
                                                    : "+";
    const std::string indent = fmt::format("{:>{}} ", mark, std::min(level + 1, width / 2));
    styled_line line{state_.share(each.inclusive), state_.share(each.self), {indent, ink::dim}};
    add_name(line, each.function, width, 16 + indent.size());
    return line;
  }

  std::vector<std::size_t> rows_;                  // Nodes.
  boost::unordered_flat_set<std::uint64_t> open_;  // Paths.
  std::size_t hidden_levels_ = 0;
};

}  // namespace opcore::detail::browser
