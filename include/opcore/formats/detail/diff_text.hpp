#pragma once

#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/model/imported_code.hpp>
#include <opcore/reports/diff.hpp>

// How the text and the flame graph of a comparison put things.
namespace opcore::detail {

/// A weight, in the unit that suits the whole program.
inline std::string cost_text(const diff_report& report, double weight) {
  const event& measured = report.measured;
  if (measured.unit == weight_unit::bytes) return weight_text(weight, measured.unit);
  weight /= static_cast<double>(imported::weight_of_count(measured));
  if (!measured.is_clock()) return fmt::format("{:.{}f}", weight, weight < 100 ? 1 : 0);
  return report.whole.mean[0] < 1e10 ? fmt::format("{:.1f} ms", weight / 1e6)
                                     : fmt::format("{:.2f} s", weight / 1e9);
}

inline std::string change_text(double percent) {
  if (std::isinf(percent)) return "new";
  return fmt::format("{:+.{}f}%", percent, percent < 1000 ? 1 : 0);
}

inline std::string range_text(const cost_change& change) {
  if (std::isinf(change.percent())) return "not in the base";
  const interval range = change.range();
  return change_text(range.low) +
         (std::isinf(range.high) ? " or more" : " to " + change_text(range.high));
}

inline std::string describe_runs(const diff_report& report) {
  const auto side = [&](std::size_t which) {
    std::string runs = quantity(report.runs.at(which).size(), "run");
    if (!counts_samples(report.measured)) return runs;
    return fmt::format("{} ({:.0f} samples)", runs, report.whole.samples.at(which));
  };
  return "base " + side(0) + ", new " + side(1);
}

inline std::string describe_whole(const diff_report& report) {
  const cost_difference& whole = report.whole;
  return fmt::format("{}, {} ({}), from {} to {} a run",
                     name_of(whole.outcome, report.measured.unit),
                     change_text(whole.change->percent()), range_text(*whole.change),
                     cost_text(report, whole.mean[0]), cost_text(report, whole.mean[1]));
}

}  // namespace opcore::detail
