#pragma once

#include <opcore/formats/detail/browser/pane.hpp>

namespace opcore::detail::browser {

/// The chosen function between its callers and its callees. The heaviest are nearest to it. Below
/// those come whoever ended its waits.
class neighbour_pane final : public list_pane {
 public:
  explicit neighbour_pane(view_state& state) : list_pane{state} {}

  void refresh() override {
    rows_.clear();
    wakers_.clear();
    if (state_.chosen == none) return;
    const function_entry& centre = state_[state_.chosen];
    rows_.assign(centre.callers.rbegin(), centre.callers.rend());
    const std::size_t middle = rows_.size();
    rows_.push_back({state_.chosen, centre.inclusive});
    rows_.insert(rows_.end(), centre.callees.begin(), centre.callees.end());
    wakers_ = centre.wakers;
    // A cursor that has been moved stays as far from the middle as it was.
    cursor_ = std::exchange(centre_, centre.identity) == centre.identity
                  ? std::max(cursor_ + middle, middle_) - middle_
                  : middle;
    middle_ = middle;
  }

  bool press(const std::string& key) override {
    if (key == "Enter" && selected() != none && cursor_ != middle_) {
      visited_.push_back(centre_);
      state_.choose(selected());
    } else if (key == "Backspace" && !visited_.empty()) {
      const auto& all = state_.profile->functions;
      if (const auto earlier = std::ranges::find(all, visited_.back(), &function_entry::identity);
          earlier != all.end())
        state_.choose(earlier - all.begin());
      visited_.pop_back();
    } else {
      return list_pane::press(key);
    }
    refresh();
    return true;
  }

  [[nodiscard]] std::string_view hints() const override { return "Enter follow  Backspace back"; }

 private:
  static constexpr std::size_t taken = 26;

  [[nodiscard]] std::size_t size() const override { return rows_.size() + wakers_.size(); }
  [[nodiscard]] std::size_t function_at(std::size_t i) const override {
    return i < rows_.size() ? rows_[i].function : none;
  }

  [[nodiscard]] std::string titles(std::size_t width) const override {
    return "   cost " + state_.count_title() + "        " + name_titles(width, taken);
  }

  styled_line row(std::size_t i, std::size_t width) override {
    if (i >= rows_.size()) {
      const auto& [name, thread, waited] = wakers_[i - rows_.size()];
      return {state_.share(waited),
              state_.count(waited),
              {"waker   ", ink::dim},
              {name},
              {thread.empty() ? "" : "  in thread " + thread, ink::dim}};
    }
    const auto& [function, amount] = rows_[i];
    styled_line line{state_.share(amount), state_.count(amount)};
    line.push_back(i == middle_ ? styled_text{"======> ", ink::bold}
                                : styled_text{i < middle_ ? "caller  " : "callee  ", ink::dim});
    add_name(line, function, width, taken);
    return line;
  }

  std::vector<function_entry::neighbour> rows_;
  std::vector<waker_entry> wakers_;
  std::size_t middle_ = 0;
  std::uint64_t centre_ = 0;            // Its identity.
  std::vector<std::uint64_t> visited_;  // The same.
};

}  // namespace opcore::detail::browser
