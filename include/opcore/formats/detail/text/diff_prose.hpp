#pragma once

#include <opcore/formats/detail/diff_text.hpp>
#include <opcore/formats/detail/text/aligned_text.hpp>
#include <opcore/formats/detail/text/markdown.hpp>

namespace opcore::detail {

/// A comparison as people read it: in text, or in Markdown.
class diff_prose {
 public:
  diff_prose(const diff_report& report, double least_share) : report_{report} {
    own_.columns = {{"verdict"},
                    {"base", grid::kind::number},
                    {"new", grid::kind::number},
                    {"change", grid::kind::number},
                    {.name = "own change", .holds = grid::kind::number, .is_optional = true},
                    {"interval", grid::kind::number},
                    {"symbol", grid::kind::symbol}};
    callers_ = own_;
    std::size_t hidden = 0;
    std::vector<const function_difference*> changed_callers;
    for (const function_difference& each : report.functions) {
      // A leaf that only interrupts have called out of would be listed twice.
      constexpr double nearly_all = 0.9;
      const bool is_repeat = each.inclusive.outcome == each.self.outcome &&
                             each.self.all_samples() >= nearly_all * each.inclusive.all_samples();
      if (is_change(each.inclusive.outcome) && !is_repeat) changed_callers.push_back(&each);
      if (each.self.all_samples() == 0) continue;
      if (is_change(each.self.outcome) || each.self.share >= least_share) {
        add(own_, each.self, each);
      } else {
        ++hidden;
      }
    }
    // The innermost caller says the most about where a change is.
    std::ranges::sort(changed_callers, {}, [](const auto* each) {
      return std::pair{each->inclusive.share, each->number};
    });
    for (const function_difference* each : changed_callers) add(callers_, each->inclusive, *each);
    if (hidden != 0)
      rest_ = fmt::format("and {} more under {}%, with no change found", hidden, least_share);
  }

  void write_text(text_sink& out) const {
    const std::size_t width = report_.has_whole_names ? 0 : out.width;
    const auto write_line = [&](std::string_view title, const std::string& text,
                                ink look = ink::plain) {
      constexpr std::size_t margin = 16;
      const std::string lines =
          wrapped(fmt::format("{:{}}{}", title, margin, text), width, std::string(margin, ' '));
      out.print("{}{}\n", lines.substr(0, margin), out.colours.paint(look, lines.substr(margin)));
    };
    write_line("Event:", printable(report_.measured.name) + "; " + describe_runs(report_));
    write_line("Whole program:", describe_whole(report_), ink::bold);
    if (report_.shift.change) write_line("Common shift:", describe_shift());
    std::string_view title = "Explained by:";
    for (const std::string& each : describe_causes([&](std::string_view name) {
           return elided_name(printable(name), width > 40 ? width - 18 : ~std::size_t{0});
         }))
      write_line(std::exchange(title, ""), each);
    out.print("\n{}\n{}", wrapped(own_title, width),
              aligned_text(own_, {.width = width}, out.colours));
    if (!rest_.empty()) out.print("{}\n", out.colours.dim(rest_));
    if (!callers_.rows.empty())
      out.print("\n{}\n{}", wrapped(callers_title, width),
                aligned_text(callers_, {.width = width}, out.colours));
  }

  void write_markdown(text_sink& out) const {
    out.print("**Whole program: {}**\n\n", markdown_text(describe_whole(report_)));
    for (const std::string& each : describe_causes(markdown_code)) out.print("- {}\n", each);
    if (report_.shift.change) out.print("- Common shift: {}\n", markdown_text(describe_shift()));
    out.print("- Event: {}; {}\n", markdown_code(report_.measured.name), describe_runs(report_));
    out.print("\n{}\n\n{}", own_title, markdown_table(own_));
    if (!rest_.empty()) out.print("\n{}\n", rest_);
    if (!callers_.rows.empty())
      out.print("\n<details><summary>{}</summary>\n\n{}\n</details>\n", callers_title,
                markdown_table(callers_));
    std::vector<notice> warnings = report_.warnings;
    if (report_.caution) warnings.push_back(*report_.caution);
    for (const notice& each : warnings)
      out.print("\n> Warning: {}. {}\n", markdown_text(each.text), markdown_text(each.remedy));
  }

 private:
  static constexpr const char* own_title =
      "Self cost. A function's own change is what is left without the common shift.";
  static constexpr const char* callers_title =
      "Inclusive cost, of the callers for which it changed.";

  void add(grid& to, const cost_difference& cost, const function_difference& of) const {
    to.rows.push_back({std::string{name_of(cost.outcome, report_.measured.unit)},
                       cost_text(report_, cost.mean[0]), cost_text(report_, cost.mean[1]),
                       change_text(cost.percent()),
                       cost.change ? change_text(cost.change->percent()) : "",
                       cost.change ? range_text(*cost.change) : "too few samples", of.short_name});
  }

  [[nodiscard]] std::string describe_shift() const {
    const cost_change& shift = report_.shift.change.value();
    return fmt::format("{}, {} ({})", name_of(report_.shift.outcome, report_.measured.unit),
                       change_text(shift.percent()), range_text(shift));
  }

  [[nodiscard]] std::vector<std::string> describe_causes(
      const std::function<std::string(std::string_view)>& spell) const {
    constexpr std::size_t most = 3;
    std::vector<std::string> lines;
    for (const auto& [function, change, mostly_in, inlined] : report_.causes) {
      if (lines.size() == most) break;
      std::string subject = spell(report_.functions[function].short_name);
      if (!inlined.empty())
        subject = fmt::format("{} (inlined in {})",
                              spell(report_.has_whole_names ? inlined : name_parts{inlined}.stem()),
                              subject);
      lines.push_back(fmt::format(
          "{}, {} by {} a run{}", subject,
          name_of(change > 0 ? verdict::slower : verdict::faster, report_.measured.unit),
          cost_text(report_, std::abs(change)),
          mostly_in ? ", mostly in " + spell(report_.functions[*mostly_in].short_name) : ""));
    }
    return lines;
  }

  const diff_report& report_;
  grid own_;
  grid callers_;
  std::string rest_;
};

}  // namespace opcore::detail
