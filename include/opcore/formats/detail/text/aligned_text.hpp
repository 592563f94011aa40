#pragma once

#include <opcore/formats/detail/grid.hpp>
#include <opcore/formats/detail/text/short_paths.hpp>

namespace opcore::detail {

struct text_layout {
  bool with_titles = true;
  bool full_paths = false;
  std::size_t width = 0;  ///< If it is not 0, names and paths are cut so that rows fit.
};

/// Lays out a grid in aligned columns.
class aligned_grid {
 public:
  aligned_grid(const grid& data, text_layout layout) : data_{data}, layout_{layout} {
    // Without a limit, one very long name does not push the next column away on every row.
    const std::size_t widest = layout.width != 0 ? ~std::size_t{0} : 48;
    for (const grid::column& each : data.columns) widths_.push_back(each.name.size());
    for (const auto& row : data.rows)
      for (std::size_t i = 0; i < row.size(); ++i)
        if (has_short_paths(i)) paths_.add(data.text_of(row, i));
    for (const auto& row : data.rows)
      for (std::size_t i = 0; i < row.size(); ++i)
        widths_[i] = std::max(widths_[i], std::min(text_width(cell_text(row, i)), widest));
    if (layout.width != 0) shrink();
  }

  std::vector<styled_line> lines() {
    std::vector<styled_line> all;
    if (layout_.with_titles) {
      std::vector<grid::cell> titles;
      for (const grid::column& each : data_.columns) titles.emplace_back(each.name);
      all.push_back(line_of(titles));
      std::string text;
      for (const styled_text& each : all.back()) text += each.text;
      all.back() = {{text, ink::bold}};
    }
    for (const auto& row : data_.rows) all.push_back(line_of(row));
    return all;
  }

 private:
  static constexpr std::size_t gap = 2;
  static constexpr std::size_t room_for_a_name = 44;

  /// Mutual recursion can be thousands deep, so past some depth a number stands for the blanks.
  [[nodiscard]] std::string indent(std::size_t depth) const {
    return depth <= deepest_ ? std::string(step_ * depth, ' ')
                             : fmt::format("{:>{}} ", depth, step_ * deepest_ + 1);
  }

  [[nodiscard]] std::string cell_text(const std::vector<grid::cell>& row, std::size_t i) const {
    const std::string text = data_.text_of(row, i);
    if (const auto* node = std::get_if<grid::nested>(&row[i]))
      return indent(node->depth).append(printable(text)).append(node->note);
    return printable(has_short_paths(i) ? paths_.of(text) : text);
  }

  [[nodiscard]] bool has_short_paths(std::size_t column) const {
    return data_.columns[column].holds == grid::kind::path && !layout_.full_paths;
  }

  /// Takes from the widest column that is no number. A function's name may be thrice as wide.
  void shrink() {
    constexpr std::size_t narrowest = 10;
    const auto excess = [&] {
      std::size_t sum = 0;
      for (const std::size_t each : widths_) sum += each != 0 ? each + gap : 0;
      return sum - std::min(sum, layout_.width + gap);
    };
    const auto claim = [&](std::size_t i) {
      const bool is_name = data_.columns[i].holds == grid::kind::symbol;
      const bool is_fixed = data_.columns[i].is_numeric() || widths_[i] <= narrowest;
      return is_fixed ? 0 : widths_[i] * (is_name ? 1 : 3);
    };
    for (std::size_t i = widths_.size(); i-- > 0;)
      if (data_.columns[i].is_optional && excess() != 0 &&
          widths_.back() < room_for_a_name + excess())
        widths_[i] = 0;
    const std::size_t natural = widths_.back();
    for (std::size_t left = excess(); left != 0; --left) {
      std::size_t widest = 0;
      for (std::size_t i = 1; i < widths_.size(); ++i)
        if (claim(i) > claim(widest)) widest = i;
      if (claim(widest) == 0) break;
      --widths_[widest];
    }
    if (widths_.back() != natural) narrow_indents();
  }

  void narrow_indents() {
    std::size_t depth = 0;
    for (const auto& row : data_.rows)
      if (const auto* node = std::get_if<grid::nested>(&row.back()))
        depth = std::max(depth, node->depth);
    const std::size_t room = std::max(widths_.back(), room_for_a_name + 4) - room_for_a_name;
    step_ = 2 * depth <= room ? 2 : 1;
    deepest_ = std::min(deepest_, room / step_);
  }

  std::string fitted_text(const std::vector<grid::cell>& row, std::size_t i) {
    std::string text = cell_text(row, i);
    if (layout_.width == 0 || text_width(text) <= widths_[i]) return text;
    const auto* node = std::get_if<grid::nested>(&row[i]);
    if (node == nullptr) return fitter_.fit(text, widths_[i]);
    text = indent(node->depth);
    const std::size_t taken = std::min(text.size() + node->note.size(), widths_[i]);
    return text.append(fitter_.fit(printable(node->name), widths_[i] - taken)).append(node->note);
  }

  styled_line line_of(const std::vector<grid::cell>& row) {
    styled_line line;
    std::size_t blanks = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths_[i] == 0) continue;
      const grid::column& column = data_.columns[i];
      const std::string text = fitted_text(row, i);
      const std::size_t padding = widths_[i] - std::min(widths_[i], text_width(text));
      const auto* share =
          column.holds == grid::kind::percent ? std::get_if<double>(&row[i]) : nullptr;
      blanks += column.is_numeric() ? padding : 0;
      if (!text.empty())
        line.push_back({std::string(std::exchange(blanks, 0), ' ') + text,
                        share != nullptr ? heat_of(*share) : ink::plain});
      blanks += gap + (column.is_numeric() ? 0 : padding);
    }
    return line;
  }

  const grid& data_;
  text_layout layout_;
  std::vector<std::size_t> widths_;  // 0 for a column that is left out.
  std::size_t step_ = 2;
  std::size_t deepest_ = 60;
  name_fitter fitter_;
  short_paths paths_;
};

inline std::string aligned_text(const grid& data, const text_layout& layout,
                                const palette& colours) {
  return colours.paint(aligned_grid{data, layout}.lines());
}

}  // namespace opcore::detail
