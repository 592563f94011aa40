#pragma once

#include <opcore/oprofile/detail/layout.hpp>
#include <opcore/oprofile/detail/tables/image_summary.hpp>

namespace opcore::detail {

/// Writes `opreport`'s default table: applications, each followed by its images.
class summary_writer {
 public:
  summary_writer(text_sink& out, const column_set& columns, const naming& names,
                 const layout& style)
      : out_{out}, columns_{columns}, names_{names}, style_{style} {}

  void write(image_summary summary) {
    write_titles("");
    if (style_.reversed) std::ranges::reverse(summary.applications);
    for (image_summary::entry& app : summary.applications) {
      if (!app.amount.reaches(style_.threshold, summary.total)) continue;
      write_row("", app, summary.total);
      if (app.images.size() == 1 && app.images.front().path == app.path) continue;
      write_titles("\t");
      if (style_.reversed) std::ranges::reverse(app.images);
      for (const image_summary::entry& each : app.images)
        write_row("\t", each, style_.global_percent ? summary.total : app.amount);
    }
  }

 private:
  void write_titles(std::string_view indent) {
    if (!style_.header) return;
    const std::size_t width = style_.confidence ? 34 : 17;
    std::string names;
    std::string units;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      std::string name = printable(column_title(columns_, i));
      if (name.size() > width) name = printable(name.substr(0, width - 3)) + "...";
      names += fmt::format("{:>{}}|", name, width);
      units += fmt::format("{:>9}|      %|{}", style_.title(columns_.event_of(i)),
                           style_.confidence ? "    95% interval|" : "");
    }
    out_.print("{0}{1}\n{0}{2}\n{0}{3}\n", indent, out_.colours.bold(names),
               out_.colours.bold(units), std::string(units.size(), '-'));
  }

  void write_row(std::string_view indent, const image_summary::entry& entry, const tallies& whole) {
    out_.write(indent);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const double share = entry.amount[i].percent_of(whole[i]);
      out_.print("{:>9} {} ", style_.amount(entry.amount[i], columns_.event_of(i)),
                 out_.colours.heat(share, percent_text(share)));
      if (style_.confidence)
        out_.print("{:>16} ", interval_text(entry.amount[i], whole[i], columns_.event_of(i)));
    }
    out_.print("{}\n", style_.path(names_[entry.path]));
  }

  text_sink& out_;
  const column_set& columns_;
  const naming& names_;
  const layout& style_;
};

}  // namespace opcore::detail
