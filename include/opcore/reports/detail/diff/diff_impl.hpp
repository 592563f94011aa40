#pragma once

#include <opcore/reports/detail/diff/causes.hpp>
#include <opcore/reports/detail/diff/comparison.hpp>
#include <opcore/reports/detail/diff/run_set.hpp>
#include <opcore/reports/diff.hpp>

namespace opcore {
namespace detail {

inline cost_difference difference_of(const cost_table& table, const run_tallies& cost,
                                     const finding& found) {
  std::array mean{table.mean(cost, 0), table.mean(cost, 1)};
  if (table.kind == cost_kind::bytes) {
    // Takes out the byte that `run_set::add` gives an empty heap.
    for (double& each : mean) each = each > 1 ? each : 0;
    if (mean[0] + mean[1] == 0 && &cost != &table.totals) return {verdict::same};
  }
  return {found.outcome,
          mean,
          {samples_in(table.side(cost, 0)), samples_in(table.side(cost, 1))},
          table.share(cost),
          found.change,
          found.is_relative};
}

inline auto rank_of(const function_difference& function) {
  const auto& [base, now] = function.self.mean;
  const bool has_changed = is_change(function.self.outcome);
  return std::tuple{has_changed ? function.self.outcome : verdict::unsure,
                    has_changed ? -std::abs(now - base) : -(now + base),
                    std::string_view{function.name}, function.number};
}

inline void add_short_names(diff_report& report, name_length length) {
  std::vector<std::string_view> wholes;
  for (const function_difference& each : report.functions) wholes.emplace_back(each.name);
  report.has_whole_names = length == name_length::whole;
  const std::vector<std::string> shortened = shorten_names(wholes);
  for (std::size_t i = 0; i < shortened.size(); ++i) {
    function_difference& each = report.functions[i];
    each.short_name = report.has_whole_names ? each.name : shortened[i];
    if (length == name_length::shortened) each.name = each.short_name;
  }
}

}  // namespace detail

OPCORE_API diff_runs::diff_runs() : runs_{std::make_shared<detail::compared_runs>()} {}

OPCORE_API void diff_runs::add(diff_side side, const dataset& run, const std::string& title) {
  const std::size_t which = detail::index(side);
  if (side == diff_side::base && !runs_->titles[1].empty())
    throw error{"is added after a run of the new side", title, "Add the base's runs first."};
  const bool shows_inlines = detail::naming_of(run).frames.shows_inlines();
  if (runs_->shows_inlines == !shows_inlines)
    throw error{"differs from the earlier runs in showing inlined frames", title,
                "Load all runs with the same options."};
  runs_->shows_inlines = shows_inlines;
  runs_->length = detail::naming_of(run).length;
  // First, since a comparison can do without the lines that tell it which code is the user's.
  const std::vector<notice> warnings = run.warnings();
  runs_->add(run, title, which);
  runs_->titles.at(which).push_back(title);
  const std::size_t number = runs_->titles.at(which).size();
  for (const notice& each : warnings)
    if (runs_->first_warned.try_emplace({which, each.remedy}, number).first->second == number)
      runs_->warnings.push_back({"in " + title + ": " + each.text, each.remedy});
}

OPCORE_API diff_report diff_runs::compare() {
  using namespace detail;
  if (runs_->titles[0].empty() || runs_->titles[1].empty())
    throw error{"a comparison needs a run on each side"};
  const auto runs = std::exchange(runs_, std::make_shared<compared_runs>());
  diff_report report;
  report.warnings = runs->warnings;
  std::ranges::move(runs->align(), std::back_inserter(report.warnings));
  auto [table, rows] = runs->tabulate();
  runs->row_of = std::move(rows);
  const comparison found{table};
  report.measured = runs->measured();
  report.runs = runs->titles;
  report.has_stacks = runs->has_stacks();
  report.whole = difference_of(table, table.totals, found.whole);
  report.shift = {.outcome = found.shift.outcome, .change = found.shift.change};
  report.stacks = runs;
  for (std::size_t row = 0; row < table.rows.size(); ++row)
    if (const auto& each = table.rows[row]; samples_in(each.self) + samples_in(each.inclusive) != 0)
      report.functions.push_back({each.name, each.image,
                                  difference_of(table, each.self, found.self[row]),
                                  difference_of(table, each.inclusive, found.inclusive[row]), row});
  std::ranges::sort(report.functions, {}, rank_of);
  report.causes = find_causes(table, report.functions);
  for (change_cause& each : report.causes)
    each.inlined = runs->inlined_cause(
        [&](auto key) {
          return runs->row_of[index(key)] == report.functions[each.function].number;
        },
        each.change);
  add_short_names(report, runs->length);
  if (!table.has_repeats() && table.kind == cost_kind::bytes)
    report.warnings.push_back(
        {"with one run a side, an unchanged program is assumed to allocate the same each time",
         "If timing or chance changes what it allocates, record several runs of each side."});
  if (!table.has_repeats() && table.kind == cost_kind::time)
    report.warnings.push_back(
        {"with one run a side, machine noise is assumed and not measured, so only large changes "
         "get a verdict",
         "Record several runs of each side, in turns; five is a good number."});
  if (runs->is_folded() && is_change(found.shift.outcome))
    report.caution = {
        "folded stacks do not say how fast they were sampled, so another rate looks like a common "
        "shift",
        "If the rates differ, compare the recordings themselves."};
  return report;
}

OPCORE_API std::vector<std::string> diff_report::regressions(double percent,
                                                             double least_share) const {
  std::vector<std::string> all;
  const auto check = [&](const cost_difference& cost, const std::string& name) {
    if (cost.outcome != verdict::slower || cost.share < least_share) return false;
    // A common shift that is real slows the function too.
    const double change =
        std::max(cost.change->percent(), shift.outcome == verdict::slower ? cost.percent() : 0);
    if (change <= percent) return false;
    all.push_back(name + (std::isinf(change) ? " is new" : fmt::format(" by {:.1f}%", change)));
    return true;
  };
  check(whole, "the whole program");
  detail::interner<std::size_t> order;
  for (const change_cause& each : causes) order.intern(each.function);
  for (std::size_t i = 0; i < functions.size(); ++i) order.intern(i);
  for (const std::size_t i : order.keys())
    if (const function_difference& each = functions[i];
        !check(each.self, each.short_name) && has_stacks)
      check(each.inclusive, each.short_name + " with its callees");
  return all;
}

}  // namespace opcore
