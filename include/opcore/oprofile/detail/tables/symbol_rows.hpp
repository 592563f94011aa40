#pragma once

#include <opcore/oprofile/detail/layout.hpp>
#include <opcore/oprofile/detail/tables/symbol_listing.hpp>

namespace opcore::detail {

/// Lays out the rows that `opreport -l`, `-d` and `-c` share.
class symbol_rows {
 public:
  symbol_rows(text_sink& out, const column_set& columns, naming& names, const layout& style,
              std::span<const symbol_entry* const> listed)
      : out_{out},
        columns_{columns},
        names_{names},
        style_{style},
        is_short_{has_short_names(out, names, style)},
        width_{is_short_ ? out.width : 0} {
    for (const symbol_entry* each : listed) make_room_for(*each, names);
  }

  /// Which name columns there are depends on what is listed.
  void make_room_for(const symbol_entry& entry, naming& names) {
    const function& named = names[entry.function];
    if (!first_app_) first_app_ = names[entry.app];
    has_images_ = has_images_ || names.images.path(named.image) != entry.app;
    has_apps_ = has_apps_ || names[entry.app] != first_app_;
    if (named.address.value >> 32U != 0) address_digits_ = 16;
    if (width_ == 0) return;
    const auto texts = place_texts(entry, names);
    for (std::size_t i = 0; i < texts.size(); ++i)
      longest_.at(i) = std::max(longest_.at(i), text_width(texts.at(i)));
  }

  void write_titles(bool with_changes = false) {
    if (!style_.header) return;
    if (style_.addresses) cell("vma", 9);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::string title = style_.title(columns_.event_of(i));
      cell(title, 9);
      if (style_.accumulated) cell("cum. " + title, 14);
      cell("%", 9);
      if (style_.accumulated) cell("cum. %", 11);
      if (style_.confidence) cell("95% interval", 17);
      if (with_changes) cell("diff %", 10);
    }
    write_places({"linenr info", "image name", "app name"});
    cell("symbol name", 0);
    line_ = out_.colours.bold(line_);
    end_line();
  }

  /// `running` is the sum of the rows before, and gains this one.
  void write_symbol(std::string_view indent, const symbol_entry& entry, const tallies& amount,
                    const tallies& whole, tallies& running, std::string_view suffix = {}) {
    padding_ = indent.size();
    write_numbers(names_[entry.function].address.value, amount, &whole, running);
    write_names(entry, names_, suffix);
  }

  /// A row of a differential. A function that is gone has no `whole`, and so no share.
  void write_change(const symbol_entry& entry, naming& names, const tallies* whole,
                    tallies& running, std::span<const std::string> changes) {
    write_numbers(names[entry.function].address.value, entry.amount, whole, running, changes);
    write_names(entry, names, "");
  }

  void write_details(const symbol_entry& entry, const tallies& whole) {
    tallies running;
    for (const auto& [address, detail] : entry.details) {
      padding_ = 2;
      write_numbers(address, detail.second, &whole, running);
      if (style_.source_lines) cell(style_.location(names_, names_.frames.line(detail.first)), 28);
      end_line();
    }
  }

 private:
  static constexpr std::size_t least_for_a_name = 20;

  /// Padding is put before the next cell, so that the last one has none.
  void cell(const std::string& text, std::size_t width, double heat = 0) {
    line_.append(padding_, ' ').append(out_.colours.heat(heat, text));
    const std::size_t length = width_ != 0 ? text_width(text) : text.size();
    used_ += padding_ + length;
    padding_ = length < width ? width - length : 1;
  }

  void end_line() {
    out_.write(line_ += '\n');
    line_.clear();
    used_ = padding_ = 0;
  }

  void write_numbers(std::uint64_t address, const tallies& amount, const tallies* whole,
                     tallies& running, std::span<const std::string> changes = {}) {
    const auto if_present = [&](const std::string& text) {
      return whole != nullptr ? text : "---";
    };
    if (whole != nullptr) running += amount;
    if (style_.addresses) cell(fmt::format("{:0{}x}", address, address_digits_), 9);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const tally all = whole != nullptr ? (*whole)[i] : tally{};
      const event& measured = columns_.event_of(i);
      cell(style_.amount(amount[i], measured), 9);
      if (style_.accumulated) cell(if_present(style_.amount(running[i], measured)), 14);
      cell(if_present(percent_text(amount[i].percent_of(all))), 9, amount[i].percent_of(all));
      if (style_.accumulated) cell(if_present(percent_text(running[i].percent_of(all))), 11);
      if (style_.confidence) cell(if_present(interval_text(amount[i], all, measured)), 17);
      if (!changes.empty()) cell(changes[i], 10);
    }
  }

  void write_names(const symbol_entry& entry, naming& names, std::string_view suffix) {
    write_places(place_texts(entry, names));
    std::string title = printable(title_of(names, entry.function, is_short_));
    if (width_ != 0) title = fitter_.fit(title, room(suffix.size(), least_for_a_name));
    cell(title.append(suffix), 0);
    end_line();
  }

  /// The location, the image and the application.
  [[nodiscard]] std::array<std::string, 3> place_texts(const symbol_entry& entry,
                                                       naming& names) const {
    return {style_.source_lines ? style_.location(names, names.frames.origin(entry.function)) : "",
            style_.image(names, names.images.path(names[entry.function].image)),
            style_.image(names, entry.app)};
  }

  /// Where rows must fit, these columns are only as wide as their texts, and leave room for a name.
  void write_places(const std::array<std::string, 3>& texts) {
    constexpr std::size_t usual_name = 44;
    const std::array is_shown{style_.source_lines, has_images_, has_apps_};
    const auto count = static_cast<std::size_t>(std::ranges::count(is_shown, true));
    if (count != 0 && widest_place_ == 0)
      widest_place_ = std::max<std::size_t>(room(usual_name, 0) / count, 12);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::size_t fitted = std::min(longest_.at(i), widest_place_ - 1);
      if (is_shown.at(i) && width_ == 0) cell(texts.at(i), i == 0 ? 28 : 25);
      if (is_shown.at(i) && width_ != 0) cell(fitter_.fit(texts.at(i), fitted), fitted + 1);
    }
  }

  /// The columns that are left in the line, besides `reserved`.
  [[nodiscard]] std::size_t room(std::size_t reserved, std::size_t least) const {
    return std::max(width_ - std::min(width_, used_ + padding_ + reserved), least);
  }

  text_sink& out_;
  const column_set& columns_;
  naming& names_;
  const layout& style_;
  bool is_short_;
  std::size_t width_;                              // 0 if rows need not fit.
  std::array<std::size_t, 3> longest_{11, 10, 8};  // As `place_texts`, from their titles.
  std::size_t widest_place_ = 0;
  name_fitter fitter_;
  std::optional<std::string> first_app_;
  bool has_images_ = false;
  bool has_apps_ = false;
  int address_digits_ = 8;
  std::string line_;
  std::size_t used_ = 0;
  std::size_t padding_ = 0;
};

/// Writes `opreport -l`, and with details `-d`.
inline void write_symbols(text_sink& out, const symbol_listing& listed, const column_set& columns,
                          naming& names, const layout& style) {
  symbol_rows rows{out, columns, names, style, listed.entries};
  rows.write_titles();
  tallies running;
  for (const symbol_entry* each : listed.entries) {
    rows.write_symbol("", *each, each->amount, listed.total, running);
    rows.write_details(*each, style.global_percent ? listed.total : each->amount);
  }
}

}  // namespace opcore::detail
