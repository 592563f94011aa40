#pragma once

#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/formats/grid.hpp>
#include <opcore/reports/detail/diff/report.hpp>

namespace opcore::detail {

/// A weight, in the unit that suits the whole program.
inline std::string cost_text(const diff_report& report, double weight) {
  const event& measured = report.runs.measured();
  if (measured.unit == weight_unit::bytes) return weight_text(weight, measured.unit);
  weight /= static_cast<double>(imported::weight_of_count(measured));
  if (!measured.is_clock()) return fmt::format("{:.{}f}", weight, weight < 100 ? 1 : 0);
  return report.table.mean(report.table.totals, 0) < 1e10 ? fmt::format("{:.1f} ms", weight / 1e6)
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
    const auto runs = report.table.side(report.table.totals, which);
    if (!counts_samples(report.runs.measured())) return quantity(runs.size(), "run");
    return fmt::format("{} ({:.0f} samples)", quantity(runs.size(), "run"), samples_in(runs));
  };
  return "base " + side(0) + ", new " + side(1);
}

inline std::string describe_whole(const diff_report& report) {
  const cost_table& table = report.table;
  const cost_change& change = report.found.whole.change.value();
  return fmt::format("{}, {} ({}), from {} to {} a run", name_of(report.found.whole.outcome),
                     change_text(change.percent()), range_text(change),
                     cost_text(report, table.mean(table.totals, 0)),
                     cost_text(report, table.mean(table.totals, 1)));
}

/// One row for the whole program, one for the common shift, and one for each function.
inline grid diff_grid(const diff_report& report) {
  grid data{{{"symbol"}, {"image", grid::kind::path}}, {}};
  for (const std::string prefix : {"", "inclusive_"}) {
    data.columns.push_back({prefix + "verdict"});
    for (const char* name : {"base", "new", "change", "own_change", "own_low", "own_high",
                             "base_samples", "new_samples"})
      data.columns.push_back({prefix + name, grid::kind::number});
  }
  const cost_table& table = report.table;
  const auto add = [&](const finding& found, const run_tallies& cost) {
    constexpr double none = HUGE_VAL;
    const bool has_cost = samples_in(cost) > 0;
    const interval range = found.change ? found.change->range() : interval{none, none};
    auto& row = data.rows.back();
    row.emplace_back(name_of(cost.empty() || has_cost ? found.outcome : verdict::same));
    for (const double value :
         {cost.empty() ? none : table.mean(cost, 0), cost.empty() ? none : table.mean(cost, 1),
          has_cost ? table.change(cost) : none, found.change ? found.change->percent() : none,
          range.low, range.high})
      row.push_back(std::isinf(value) ? "" : decimal_text(value));
    for (const std::size_t side : {0U, 1U})
      row.push_back(cost.empty() ? ""
                                 : fmt::format("{:.0f}", report.runs.measured().is_sampled
                                                             ? samples_in(table.side(cost, side))
                                                             : 0));
  };
  data.rows.push_back({"[whole program]", ""});
  add(report.found.whole, table.totals);
  data.rows.push_back({"[common shift]", ""});
  add(report.found.shift, {});
  for (const std::size_t row : report.order) {
    const cost_table::row& each = table.rows[row];
    data.rows.push_back({each.name, each.image});
    add(report.found.self[row], each.self);
    if (report.runs.has_stacks()) add(report.found.inclusive[row], each.inclusive);
  }
  for (auto& row : data.rows) row.resize(data.columns.size());
  return data;
}

/// Lists what changed, and the other functions that hold `least_share` percent of the program.
inline void write_diff_text(text_sink& out, const diff_report& report, double least_share) {
  using kind = grid::kind;
  const cost_table& table = report.table;
  out.print("Event:          {}; {}\n", printable(report.runs.measured().name),
            describe_runs(report));
  out.print("Whole program:  {}\n", out.colours.bold(describe_whole(report)));
  if (const auto& shift = report.found.shift.change)
    out.print("Common shift:   {}, {} ({})\n", name_of(report.found.shift.outcome),
              change_text(shift->percent()), range_text(*shift));

  grid own{{{"verdict"},
            {"base", kind::number},
            {"new", kind::number},
            {"change", kind::number},
            {"own change", kind::number},
            {"interval", kind::number},
            {"symbol"}},
           {}};
  grid callers = own;
  std::size_t hidden = 0;
  const auto add = [&](grid& to, const finding& found, const run_tallies& cost, std::size_t row) {
    to.rows.push_back({std::string{name_of(found.outcome)}, cost_text(report, table.mean(cost, 0)),
                       cost_text(report, table.mean(cost, 1)), change_text(table.change(cost)),
                       found.change ? change_text(found.change->percent()) : "",
                       found.change ? range_text(*found.change) : "too few samples",
                       table.rows[row].name});
  };
  std::vector<std::pair<double, std::size_t>> changed_callers;
  for (const std::size_t row : report.order) {
    const cost_table::row& each = table.rows[row];
    const double samples = samples_in(each.self);
    // A leaf that only interrupts have called out of would be listed twice.
    constexpr double nearly_all = 0.9;
    const verdict with_callees = report.found.inclusive[row].outcome;
    const bool is_told = with_callees == report.found.self[row].outcome &&
                         samples >= nearly_all * samples_in(each.inclusive);
    if (is_change(with_callees) && !is_told)
      changed_callers.emplace_back(table.share(each.inclusive), row);
    if (samples == 0) continue;
    if (is_change(report.found.self[row].outcome) || table.share(each.self) >= least_share) {
      add(own, report.found.self[row], each.self, row);
    } else {
      ++hidden;
    }
  }
  // The innermost caller says the most about where a change is.
  std::ranges::sort(changed_callers);
  for (const auto& [share, row] : changed_callers)
    add(callers, report.found.inclusive[row], table.rows[row].inclusive, row);

  out.write("\nSelf cost. A function's own change is what is left without the common shift.\n");
  write_text(out, own, true, false);
  if (hidden != 0)
    out.print("{}\n", out.colours.dim(fmt::format("and {} more under {}%, with no change found",
                                                  hidden, least_share)));
  if (callers.rows.empty()) return;
  out.write("\nInclusive cost, of the callers for which it changed.\n");
  write_text(out, callers, true, false);
}

}  // namespace opcore::detail
