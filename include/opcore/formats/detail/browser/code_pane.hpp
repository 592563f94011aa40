#pragma once

#include <opcore/formats/detail/browser/pane.hpp>

namespace opcore::detail::browser {

/// The chosen function's source or assembly, with the cost of each row and of the calls made there.
class code_pane final : public list_pane {
 public:
  code_pane(view_state& state, code_listing_rows code_snapshot::*shown)
      : list_pane{state}, shown_{shown} {}

  void refresh() override {
    ranking_.clear();
    label_width_ = 0;
    for (std::size_t i = 0; i < size(); ++i) {
      if (cost_of(i) != 0) ranking_.push_back(i);
      label_width_ = std::max(label_width_, rows()[i].label.size());
    }
    std::ranges::stable_sort(ranking_, std::greater{}, [&](std::size_t i) { return cost_of(i); });
    if (std::exchange(function_, state_.code->function) == state_.code->function) return;
    cursor_ = ranking_.empty() ? 0 : ranking_[0];
    skipped_ = 0;
  }

  bool press(const std::string& key) override {
    constexpr std::size_t step = 16;
    if (key == "Left" || key == "Right") {
      skipped_ = key == "Right" ? skipped_ + step : skipped_ - std::min(skipped_, step);
    } else if ((key == "." || key == ",") && !ranking_.empty()) {
      const std::size_t rank = std::ranges::find(ranking_, cursor_) - ranking_.begin();
      cursor_ = ranking_[rank == ranking_.size()
                             ? 0
                             : (rank + (key == "." ? 1 : ranking_.size() - 1)) % ranking_.size()];
    } else {
      return list_pane::press(key);
    }
    return true;
  }

  std::vector<styled_line> draw(std::size_t width, std::size_t height) override {
    std::vector<notice> notes = state_.code->warnings;
    if (size() == 0)
      notes.insert(notes.begin(),
                   {shown_ == &code_snapshot::source ? "This function has no source."
                                                     : "This function has no assembly."});
    std::vector<styled_line> below;
    for (const notice& each : notes) {
      const std::string text = wrapped(
          printable(each.text + (size() == 0 && !each.remedy.empty() ? ". " + each.remedy : "")),
          width);
      for (const std::string_view line : split(text, '\n'))
        below.push_back({{std::string{line}, ink::warm}});
    }
    if (size() == 0) return below;
    below.resize(std::min(below.size(), height / 5));
    std::vector<styled_line> lines = list_pane::draw(width, height - below.size());
    lines.insert(lines.end(), below.begin(), below.end());
    return lines;
  }

  [[nodiscard]] std::size_t selected() const override { return state_.chosen; }
  [[nodiscard]] std::string_view hints() const override { return ". next hottest  Right scroll"; }

 private:
  [[nodiscard]] const std::vector<code_row>& rows() const { return (*state_.code.*shown_).rows; }
  [[nodiscard]] std::uint64_t cost_of(std::size_t i) const {
    return rows()[i].self.weight + rows()[i].calls.weight;
  }

  [[nodiscard]] std::size_t size() const override { return rows().size(); }
  [[nodiscard]] bool is_match(std::size_t i) const override {
    return state_.has_query(rows()[i].text);
  }

  [[nodiscard]] std::string titles(std::size_t width) const override {
    return "   self   calls " +
           elided((*state_.code.*shown_).title, std::max<std::size_t>(width, 20) - 16);
  }

  styled_line row(std::size_t i, std::size_t /*width*/) override {
    const code_row& each = rows()[i];
    const ink heat = heat_of(tally{0, cost_of(i)}.percent_of(state_.profile->total));
    return {state_.share(each.self),
            state_.share(each.calls),
            {fmt::format("{:>{}} ", each.label, std::max<std::size_t>(label_width_, 1)), ink::dim},
            {each.text.substr(first_columns(each.text, skipped_).size()), is_match(i) ? ink::found
                                                                          : cost_of(i) != 0
                                                                              ? heat
                                                                              : each.look}};
  }

  code_listing_rows code_snapshot::*shown_;
  std::vector<std::size_t> ranking_;  // Rows, from the hottest.
  std::uint64_t function_ = 0;        // Its identity.
  std::size_t label_width_ = 0;
  std::size_t skipped_ = 0;  // Columns, on the left.
};

}  // namespace opcore::detail::browser
