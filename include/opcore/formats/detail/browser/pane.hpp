#pragma once

#include <cstring>
#include <memory>
#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/formats/detail/browser/snapshots.hpp>
#include <opcore/formats/detail/text/fitting.hpp>

namespace opcore::detail::browser {

/// What all panes share.
struct view_state {
  std::shared_ptr<const profile_snapshot> profile;
  std::shared_ptr<const tree_snapshot> tree;  ///< Null until it has been made, as is the next.
  std::shared_ptr<const code_snapshot> code;
  std::size_t chosen = none;    ///< The function that each pane opens at.
  bool is_choice_made = false;  ///< Until then it is the heaviest, whichever that becomes.
  std::uint64_t path = 0;       ///< The node of the tree at which it was chosen.
  std::string query;
  std::vector<bool> found;  ///< By function.

  [[nodiscard]] const function_entry& operator[](std::size_t function) const {
    return profile->functions[function];
  }
  [[nodiscard]] bool is_found(std::size_t function) const {
    return function < found.size() && found[function];
  }

  void choose(std::size_t function) {
    chosen = function;
    is_choice_made = true;
  }

  /// Whole names are searched only if no name matches as it is shown.
  void search() {
    found.clear();
    for (const auto text : {&function_entry::name, &function_entry::whole_name}) {
      if (query.empty() || std::ranges::count(found, true) != 0) return;
      found.clear();
      for (const function_entry& each : profile->functions) found.push_back(has_query(each.*text));
    }
  }

  [[nodiscard]] bool has_query(const std::string& text) const {
    return !query.empty() && ::strcasestr(text.c_str(), query.c_str()) != nullptr;
  }

  /// Eight columns.
  [[nodiscard]] styled_text share(const tally& amount) const {
    const double percent = amount.percent_of(profile->total);
    return {amount.weight != 0 ? fmt::format("{:6.2f}% ", percent) : std::string(8, ' '),
            heat_of(percent)};
  }

  /// Ten columns.
  [[nodiscard]] styled_text count(const tally& amount) const {
    return {fmt::format("{:>8}  ", amount_text(amount, profile->measured))};
  }
  [[nodiscard]] std::string count_title() const {
    return fmt::format("{:>8}  ", amount_title(profile->measured));
  }
};

/// One of the views that fill the middle of the screen.
class pane {
 public:
  virtual ~pane() = default;

  /// When it comes into view, and when the profile or the search has changed.
  virtual void refresh() = 0;
  virtual std::vector<styled_line> draw(std::size_t width, std::size_t height) = 0;
  /// False if the key means nothing here.
  virtual bool press(const std::string& key) = 0;
  /// Goes to a match: the next for 1, the one before for -1, and for 0 the nearest from here on.
  virtual void find(int direction) = 0;
  /// The function under the cursor, or `none`.
  [[nodiscard]] virtual std::size_t selected() const = 0;
  /// Its most useful keys.
  [[nodiscard]] virtual std::string_view hints() const = 0;
};

/// The position after `from` in that direction for which `is_match` holds, going round; or `from`.
template <class IsMatch>
std::size_t next_match(std::size_t from, std::size_t size, int direction, IsMatch is_match) {
  for (std::size_t steps = direction == 0 ? 0 : 1; steps < size; ++steps)
    if (const std::size_t at = (from + (direction < 0 ? size - steps : steps)) % size; is_match(at))
      return at;
  return from;
}

/// A line of titles over rows that scroll under a cursor.
class list_pane : public pane {
 public:
  std::vector<styled_line> draw(std::size_t width, std::size_t height) override {
    page_ = std::max<std::size_t>(height, 2) - 1;
    cursor_ = std::min(cursor_, std::max<std::size_t>(size(), 1) - 1);
    // A jump leaves the cursor in the middle, and a step only scrolls.
    if (cursor_ + 1 < top_ || cursor_ > top_ + page_) top_ = cursor_ - std::min(cursor_, page_ / 2);
    top_ = std::clamp(top_, cursor_ + 1 - std::min(cursor_ + 1, page_), cursor_);
    top_ = std::min(top_, size() - std::min(size(), page_));
    fitter_ = {};
    std::vector<styled_line> lines{{{titles(width), ink::bold}}};
    for (std::size_t i = top_; i < std::min(size(), top_ + page_); ++i) {
      styled_line& line = lines.emplace_back(row(i, width));
      if (i != cursor_) continue;
      line.push_back({std::string(width, ' ')});
      for (styled_text& each : line) each.look = ink::selected;
    }
    return lines;
  }

  bool press(const std::string& key) override {
    const std::size_t last = std::max<std::size_t>(size(), 1) - 1;
    const std::size_t step = key.starts_with("Pg") || key == " " ? page_ : 1;
    if (key == "Up" || key == "PgUp") {
      move_to(cursor_ - std::min(cursor_, step));
    } else if (key == "Down" || key == "PgDn" || key == " ") {
      move_to(std::min(cursor_ + step, last));
    } else if (key == "Home" || key == "End") {
      move_to(key == "Home" ? 0 : last);
    } else {
      return false;
    }
    return true;
  }

  void find(int direction) override {
    move_to(next_match(cursor_, size(), direction, [&](std::size_t i) { return is_match(i); }));
  }

  [[nodiscard]] std::size_t selected() const override {
    return cursor_ < size() ? function_at(cursor_) : none;
  }

 protected:
  explicit list_pane(view_state& state) : state_{state} {}

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual std::string titles(std::size_t width) const = 0;
  virtual styled_line row(std::size_t i, std::size_t width) = 0;
  [[nodiscard]] virtual std::size_t function_at(std::size_t /*i*/) const { return none; }
  [[nodiscard]] virtual bool is_match(std::size_t i) const {
    return state_.is_found(function_at(i));
  }
  virtual void move_to(std::size_t i) { cursor_ = i; }

  /// A function's name and image, in what a row has left after `taken` columns.
  void add_name(styled_line& line, std::size_t function, std::size_t width, std::size_t taken) {
    const function_entry& named = state_[function];
    const std::size_t room = name_width(width, taken);
    const std::string_view note = named.is_inlined ? " (inlined)" : "";
    const std::string name = fitter_.fit(named.name, room - std::min(room, note.size()));
    const std::size_t most = std::max<std::size_t>(image_width(width), 2);
    const std::string image = text_width(named.image) <= most
                                  ? named.image
                                  : fmt::format("{}..", first_columns(named.image, most - 2));
    line.push_back({name, state_.is_found(function) ? ink::found : ink::plain});
    line.push_back(
        {fmt::format("{:{}} {}", note, room - std::min(room, text_width(name)), image), ink::dim});
  }

  static std::string name_titles(std::size_t width, std::size_t taken) {
    return fmt::format("{:{}} image", "function", name_width(width, taken));
  }

  view_state& state_;
  std::size_t cursor_ = 0;

 private:
  static std::size_t image_width(std::size_t width) { return std::min<std::size_t>(width / 6, 24); }
  static std::size_t name_width(std::size_t width, std::size_t taken) {
    return std::max(width, taken + image_width(width) + 11) - taken - image_width(width) - 1;
  }

  std::size_t top_ = 0;
  std::size_t page_ = 1;
  name_fitter fitter_;
};

}  // namespace opcore::detail::browser
