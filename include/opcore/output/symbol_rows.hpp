#pragma once

#include <opcore/analysis/symbol_summary.hpp>
#include <opcore/output/layout.hpp>

namespace opcore::detail {

/// Lays out the rows that `opreport -l`, `-d` and `-c` share.
class symbol_rows {
 public:
  /// Which name columns there are depends on what is `listed`.
  symbol_rows(text_sink& out, const classes& columns, resolver& names, const layout& style,
              std::span<const symbol_entry* const> listed)
      : out_{out}, columns_{columns}, names_{names}, style_{style} {
    for (const symbol_entry* each : listed) {
      has_images_ = has_images_ || names.label_of(names[each->function].image) != each->app;
      has_apps_ = has_apps_ || each->app != listed.front()->app;
      if (names[each->function].address.value >> 32U != 0) address_digits_ = 16;
    }
  }

  void write_titles() {
    if (!style_.header) return;
    if (style_.addresses) cell("vma", 9);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      cell("samples", 9);
      if (style_.accumulated) cell("cum. samples", 14);
      cell("%", 9);
      if (style_.accumulated) cell("cum. %", 11);
      if (style_.confidence) cell("95% interval", 17);
    }
    if (style_.source_lines) cell("linenr info", 28);
    if (has_images_) cell("image name", 25);
    if (has_apps_) cell("app name", 25);
    cell("symbol name", 0);
    line_ = out_.colours.bold(line_);
    end_line();
  }

  /// `running` is the sum of the rows before, and gains this one.
  void write_symbol(std::string_view indent, const symbol_entry& entry, const tallies& amount,
                    const tallies& whole, tallies& running, std::string_view suffix = {}) {
    const function& named = names_[entry.function];
    const std::string& image = names_[names_.label_of(named.image)];
    write_numbers(indent, named.address.value, amount, whole, running);
    if (style_.source_lines) write_location(origin_of(entry.function));
    if (has_images_) cell(style_.path(image), 25);
    if (has_apps_) cell(style_.path(names_[entry.app]), 25);
    // As in OProfile, unnamed code goes by the full path of its image.
    cell(printable(named.is_named ? names_.name_of(entry.function) : image).append(suffix), 0);
    end_line();
  }

  void write_details(const symbol_entry& entry, const tallies& whole) {
    tallies running;
    for (const auto& [address, detail] : entry.details) {
      write_numbers("  ", address, detail.second, whole, running);
      if (style_.source_lines) write_location(names_.locations_of(detail.first).front());
      end_line();
    }
  }

 private:
  /// Padding is put before the next cell, so that the last one has none.
  void cell(const std::string& text, std::size_t width, double heat = 0) {
    line_.append(padding_, ' ').append(out_.colours.heat(heat, text));
    padding_ = text.size() < width ? width - text.size() : 1;
  }

  void end_line() {
    out_.write(line_ += '\n');
    line_.clear();
    padding_ = 0;
  }

  void write_numbers(std::string_view indent, std::uint64_t address, const tallies& amount,
                     const tallies& whole, tallies& running) {
    line_ = indent;
    running += amount;
    if (style_.addresses) cell(fmt::format("{:0{}x}", address, address_digits_), 9);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double share = amount[i].percent_of(whole[i]);
      cell(std::to_string(amount[i].samples), 9);
      if (style_.accumulated) cell(std::to_string(running[i].samples), 14);
      cell(percent_text(share), 9, share);
      if (style_.accumulated) cell(percent_text(running[i].percent_of(whole[i])), 11);
      if (style_.confidence) cell(interval_text(amount[i].confidence_in(whole[i])), 17);
    }
  }

  void write_location(const code_location& at) { cell(style_.location(names_, at), 28); }

  const code_location& origin_of(function_id id) {
    const auto [entry, is_new] = origins_.try_emplace(id);
    if (is_new) entry->second = names_.origin_of(id);
    return entry->second;
  }

  text_sink& out_;
  const classes& columns_;
  resolver& names_;
  const layout& style_;
  bool has_images_ = false;
  bool has_apps_ = false;
  int address_digits_ = 8;
  std::map<function_id, code_location> origins_;
  std::string line_;
  std::size_t padding_ = 0;
};

/// The entries that reach the threshold, in order.
inline std::vector<const symbol_entry*> listed_symbols(const symbol_summary& symbols,
                                                       const symbol_order& order, resolver& names,
                                                       double threshold) {
  std::vector<const symbol_entry*> listed;
  for (const symbol_entry& each : symbols.entries)
    if (each.amount.reaches(threshold, symbols.total)) listed.push_back(&each);
  std::ranges::sort(listed, [&](const symbol_entry* a, const symbol_entry* b) {
    return order.before(*a, *b, names);
  });
  return listed;
}

/// Writes `opreport -l`, and with details `-d`.
inline void write_symbols(text_sink& out, const symbol_summary& symbols, const classes& columns,
                          resolver& names, const layout& style, const symbol_order& order) {
  const auto listed = listed_symbols(symbols, order, names, style.threshold);
  symbol_rows rows{out, columns, names, style, listed};
  rows.write_titles();
  tallies running;
  for (const symbol_entry* each : listed) {
    rows.write_symbol("", *each, each->amount, symbols.total, running);
    rows.write_details(*each, style.global_percent ? symbols.total : each->amount);
  }
}

}  // namespace opcore::detail
