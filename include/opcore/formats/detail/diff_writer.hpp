#pragma once

#include <opcore/formats/detail/diff_text.hpp>
#include <opcore/formats/detail/grid.hpp>
#include <opcore/formats/tables.hpp>

namespace opcore::detail {

/// One row for the whole program, one for the common shift, and one for each function.
inline grid diff_grid(const diff_report& report) {
  grid data{{{"symbol"}, {"image", grid::kind::path}}};
  for (const std::string prefix : {"", "inclusive_"}) {
    data.columns.push_back({prefix + "verdict"});
    for (const char* name : {"base", "new", "change", "own_change", "own_low", "own_high",
                             "base_samples", "new_samples"})
      data.columns.push_back({prefix + name, grid::kind::number});
  }
  const auto add = [&](const cost_difference& cost) {
    constexpr double none = HUGE_VAL;
    const bool is_shift = &cost == &report.shift;
    const bool has_cost = cost.all_samples() > 0;
    const interval range = cost.change ? cost.change->range() : interval{none, none};
    auto& row = data.rows.back();
    row.emplace_back(std::string{name_of(is_shift || has_cost ? cost.outcome : verdict::same)});
    for (const double value : {is_shift ? none : cost.mean[0], is_shift ? none : cost.mean[1],
                               has_cost ? cost.percent() : none,
                               cost.change ? cost.change->percent() : none, range.low, range.high})
      row.push_back(std::isinf(value) ? grid::cell{} : value);
    for (const double samples : cost.samples)
      row.push_back(is_shift
                        ? grid::cell{}
                        : static_cast<std::uint64_t>(report.measured.is_sampled ? samples : 0));
  };
  data.rows.push_back({"[whole program]", {}});
  add(report.whole);
  data.rows.push_back({"[common shift]", {}});
  add(report.shift);
  for (const function_difference& each : report.functions) {
    data.rows.push_back({each.name, each.image});
    add(each.self);
    if (report.has_stacks) add(each.inclusive);
  }
  for (auto& row : data.rows) row.resize(data.columns.size());
  return data;
}

inline void write_diff_text(text_sink& out, const diff_report& report, double least_share) {
  out.print("Event:          {}; {}\n", printable(report.measured.name), describe_runs(report));
  out.print("Whole program:  {}\n", out.colours.bold(describe_whole(report)));
  if (const auto& shift = report.shift.change)
    out.print("Common shift:   {}, {} ({})\n", name_of(report.shift.outcome),
              change_text(shift->percent()), range_text(*shift));

  grid own{{{"verdict"}}};
  for (const char* name : {"base", "new", "change", "own change", "interval"})
    own.columns.push_back({name, grid::kind::number});
  own.columns.push_back({"symbol"});
  grid callers = own;
  std::size_t hidden = 0;
  const auto add = [&](grid& to, const cost_difference& cost, const std::string& name) {
    to.rows.push_back({std::string{name_of(cost.outcome)}, cost_text(report, cost.mean[0]),
                       cost_text(report, cost.mean[1]), change_text(cost.percent()),
                       cost.change ? change_text(cost.change->percent()) : "",
                       cost.change ? range_text(*cost.change) : "too few samples", name});
  };
  std::vector<const function_difference*> changed_callers;
  for (const function_difference& each : report.functions) {
    // A leaf that only interrupts have called out of would be listed twice.
    constexpr double nearly_all = 0.9;
    const bool is_repeat = each.inclusive.outcome == each.self.outcome &&
                           each.self.all_samples() >= nearly_all * each.inclusive.all_samples();
    if (is_change(each.inclusive.outcome) && !is_repeat) changed_callers.push_back(&each);
    if (each.self.all_samples() == 0) continue;
    if (is_change(each.self.outcome) || each.self.share >= least_share) {
      add(own, each.self, each.name);
    } else {
      ++hidden;
    }
  }
  // The innermost caller says the most about where a change is.
  std::ranges::sort(changed_callers, {}, [](const auto* each) {
    return std::pair{each->inclusive.share, each->number};
  });
  for (const function_difference* each : changed_callers) add(callers, each->inclusive, each->name);

  out.write("\nSelf cost. A function's own change is what is left without the common shift.\n");
  out.write(aligned_text(own, true, false, out.colours));
  if (hidden != 0)
    out.print("{}\n", out.colours.dim(fmt::format("and {} more under {}%, with no change found",
                                                  hidden, least_share)));
  if (callers.rows.empty()) return;
  out.write("\nInclusive cost, of the callers for which it changed.\n");
  out.write(aligned_text(callers, true, false, out.colours));
}

inline void write_diff_json(text_sink& out, const diff_report& report) {
  json_report json{out};
  json.document([&] {
    json.members("event", report.measured.name, "unit", unit_name(report.measured.unit));
    json.key("base").values(report.runs[0]).key("new").values(report.runs[1]);
    json.warnings(report.warnings);
    write_rows(json, diff_grid(report));
  });
}

}  // namespace opcore::detail

OPCORE_API void opcore::write_diff(const output& out, const diff_report& report,
                                   table_format format, double least_share) {
  if (format == table_format::text) write_diff_text(sink_of(out), report, least_share);
  if (format == table_format::csv) write_csv(sink_of(out), detail::diff_grid(report));
  if (format == table_format::json) write_diff_json(sink_of(out), report);
  sink_of(out).finish();
}
