#pragma once

#include <opcore/formats/detail/browser/pane.hpp>

namespace opcore::detail::browser {

/// The table of functions. A search leaves only its matches.
class function_pane final : public list_pane {
 public:
  explicit function_pane(view_state& state) : list_pane{state} {}

  void refresh() override {
    rows_ = state_.profile->orders.at(by_self_ ? 0 : 1);
    if (!state_.query.empty())
      std::erase_if(rows_, [&](std::size_t each) { return !state_.is_found(each); });
    const auto kept = std::ranges::find(rows_, state_.chosen);
    cursor_ = kept != rows_.end() && state_.is_choice_made ? kept - rows_.begin() : 0;
  }

  bool press(const std::string& key) override {
    if (key != "s") return list_pane::press(key);
    by_self_ = !by_self_;
    state_.is_choice_made = false;
    refresh();
    return true;
  }

  [[nodiscard]] std::string_view hints() const override { return "Enter callers  s sort"; }

 private:
  static constexpr std::size_t taken = 26;

  [[nodiscard]] std::size_t size() const override { return rows_.size(); }
  [[nodiscard]] std::size_t function_at(std::size_t i) const override { return rows_[i]; }

  void move_to(std::size_t i) override {
    cursor_ = i;
    if (i < size()) state_.choose(rows_[i]);
  }

  [[nodiscard]] std::string titles(std::size_t width) const override {
    return (by_self_ ? "  *self   incl. " : "   self  *incl. ") + state_.count_title() +
           name_titles(width, taken);
  }

  styled_line row(std::size_t i, std::size_t width) override {
    const function_entry& each = state_[rows_[i]];
    styled_line line{state_.share(each.self), state_.share(each.inclusive),
                     state_.count(by_self_ ? each.self : each.inclusive)};
    add_name(line, rows_[i], width, taken);
    return line;
  }

  bool by_self_ = true;
  std::vector<std::size_t> rows_;
};

}  // namespace opcore::detail::browser
