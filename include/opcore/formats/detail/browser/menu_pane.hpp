#pragma once

#include <opcore/formats/detail/browser/pane.hpp>

namespace opcore::detail::browser {

/// Lies over the other panes: the keys, the warnings, or a choice of event, process or thread.
class menu_pane final : public list_pane {
 public:
  /// A text, which is wrapped to the screen.
  menu_pane(view_state& state, std::string title, std::string text)
      : list_pane{state}, title_{std::move(title)}, text_{std::move(text)} {}

  menu_pane(view_state& state, std::string title, std::vector<scope_choice> choices,
            const scope& present)
      : list_pane{state}, title_{std::move(title)}, choices_{std::move(choices)} {
    const bool are_events = std::ranges::any_of(
        choices_, [&](auto& each) { return each.chosen.event != choices_[0].chosen.event; });
    for (const scope_choice& each : choices_) {
      if (each.chosen == present) cursor_ = lines_.size();
      // Different events have no shares in common.
      lines_.push_back(are_events
                           ? fmt::format("{:>9} samples  {}", each.amount.samples, each.label)
                           : fmt::format("{:6.2f}%  {}", each.amount.percent_of(choices_[0].amount),
                                         each.label));
    }
  }

  /// The entry under the cursor, if this is a choice.
  [[nodiscard]] const scope_choice* choice() const {
    return cursor_ < choices_.size() ? &choices_[cursor_] : nullptr;
  }

  void refresh() override {}

  std::vector<styled_line> draw(std::size_t width, std::size_t height) override {
    if (!text_.empty()) {
      const std::string text = wrapped(text_, width);
      const auto lines = split(text, '\n');
      lines_.assign(lines.begin(), lines.end());
    }
    return list_pane::draw(width, height);
  }

  [[nodiscard]] std::string_view hints() const override {
    return choices_.empty() ? "Esc close" : "Enter choose  Esc close";
  }

 private:
  [[nodiscard]] std::size_t size() const override { return lines_.size(); }
  [[nodiscard]] std::string titles(std::size_t /*width*/) const override { return title_; }
  [[nodiscard]] bool is_match(std::size_t i) const override { return state_.has_query(lines_[i]); }
  styled_line row(std::size_t i, std::size_t /*width*/) override {
    return {{lines_[i], is_match(i) ? ink::found : ink::plain}};
  }

  std::string title_;
  std::string text_;
  std::vector<scope_choice> choices_;
  std::vector<std::string> lines_;
};

}  // namespace opcore::detail::browser
