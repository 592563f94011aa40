#pragma once

#include <opcore/formats/detail/browser/tree_cursor.hpp>

namespace opcore::detail::browser {

/// The call tree as a flame graph that grows downwards. A box is as wide as its cost.
class flame_pane final : public pane {
 public:
  explicit flame_pane(view_state& state) : state_{state} {}

  void refresh() override {
    cursor_ = chosen_node(state_);
    zoom_ = cursor_;
    while (zoom_ != 0 && node(zoom_).path != zoom_path_) zoom_ = node(zoom_).parent;
  }

  bool press(const std::string& key) override {
    const std::size_t parent = node(cursor_).parent;
    if (key == "Up") {
      cursor_ = parent;
    } else if (key == "Down") {
      cursor_ += node(cursor_).end != cursor_ + 1 ? 1 : 0;
    } else if (key == "Right") {
      cursor_ = node(cursor_).end < node(parent).end ? node(cursor_).end : cursor_;
    } else if (key == "Left") {
      for (std::size_t at = parent + 1; at < cursor_; at = node(at).end)
        if (node(at).end == cursor_) cursor_ = at;
    } else if (key == "Enter" || key == "Home") {
      zoom_to(key == "Enter" ? cursor_ : 0);
    } else if (key == "Backspace" && zoom_ != 0) {
      zoom_to(0);
    } else {
      return false;
    }
    choose_node(state_, cursor_);
    return true;
  }

  void find(int direction) override {
    choose_node(state_, cursor_ = next_found_node(state_, cursor_, direction));
  }

  std::vector<styled_line> draw(std::size_t width, std::size_t height) override {
    const std::size_t top = visible_top(width);
    const std::size_t levels = std::max<std::size_t>(height, 2) - 1;
    const std::size_t depth = node(cursor_).depth;
    const std::size_t first =
        std::max(node(top).depth, depth + 1 - std::min(depth + 1, (2 * levels + 2) / 3));
    std::vector<styled_line> lines(levels + 1);
    lines[0] = {state_.share(node(cursor_).inclusive),
                {"inclusive "},
                state_.share(node(cursor_).self),
                {node(cursor_).self.weight != 0 ? "self" : ""},
                {top != 0 ? "   zoomed in" : "", ink::dim}};
    std::vector<std::size_t> filled(levels);
    const double scale = static_cast<double>(width) / static_cast<double>(std::max<std::uint64_t>(
                                                          node(top).inclusive.weight, 1));
    std::vector<double> next_left{0};  // For each level down to the present node.
    for (std::size_t at = top; at < node(top).end;) {
      const std::size_t level = node(at).depth - node(top).depth;
      next_left.resize(level + 1);
      const double left = next_left[level];
      const double right = next_left[level] +=
          scale * static_cast<double>(node(at).inclusive.weight);
      next_left.push_back(left);
      const auto start = static_cast<std::size_t>(std::lround(left));
      const std::size_t length = static_cast<std::size_t>(std::lround(right)) - start;
      // Rounding must not give a whole column to a sliver.
      const bool is_visible = length != 0 && right - left >= 0.7 && node(at).depth < first + levels;
      if (is_visible && node(at).depth >= first) {
        const std::size_t y = node(at).depth - first;
        lines[y + 1].push_back({std::string(start - std::min(start, filled[y]), ' ')});
        lines[y + 1].push_back(box_of(at, length));
        filled[y] = start + length;
      }
      at = is_visible ? at + 1 : node(at).end;
    }
    return lines;
  }

  [[nodiscard]] std::size_t selected() const override { return node(cursor_).function; }
  [[nodiscard]] std::string_view hints() const override {
    return "Arrows move  Enter zoom  Backspace all";
  }

 private:
  [[nodiscard]] const tree_snapshot::node& node(std::size_t i) const {
    return state_.tree->nodes[i];
  }

  void zoom_to(std::size_t top) {
    zoom_ = top;
    zoom_path_ = node(top).path;
  }

  /// The node that fills the width. The cursor is within it, and at least two columns wide.
  std::size_t visible_top(std::size_t width) {
    while (cursor_ < zoom_ || cursor_ >= node(zoom_).end) zoom_to(node(zoom_).parent);
    std::size_t top = cursor_;
    while (top != zoom_ && node(cursor_).inclusive.percent_of(node(node(top).parent).inclusive) *
                                   static_cast<double>(width) >=
                               200)
      top = node(top).parent;
    return top;
  }

  [[nodiscard]] styled_text box_of(std::size_t at, std::size_t length) const {
    const std::size_t function = node(at).function;
    const std::string name = function != none ? state_[function].name : "all";
    const std::string label =
        length > 16 ? elided_name(name, length - 1) : std::string{first_columns(name, length - 1)};
    return {"|" + label + std::string(length - 1 - text_width(label), ' '),
            at == cursor_               ? ink::selected
            : state_.is_found(function) ? ink::found
            : function != none          ? state_[function].box
                                        : ink::other_box};
  }

  view_state& state_;
  std::size_t cursor_ = 0;
  std::size_t zoom_ = 0;
  std::uint64_t zoom_path_ = 0;
};

}  // namespace opcore::detail::browser
