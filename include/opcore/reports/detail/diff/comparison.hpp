#pragma once

#include <opcore/reports/cost_change.hpp>
#include <opcore/reports/detail/diff/common_shift.hpp>

namespace opcore::detail {

/// The verdict on one cost.
struct finding {
  verdict outcome = verdict::unsure;
  std::optional<cost_change> change{};  ///< Nothing if there were too few samples.
  bool is_relative = false;             ///< The common shift has been taken out of `change`.

  static finding of(const cost_change& change, bool is_relative = false) {
    return {change.judge(), change, is_relative};
  }
};

/// Verdicts on a table. If nothing changed, the chance of any `slower` or `faster` is at most the
/// sum of the risks, which stays under 5% to leave room for what the model gets wrong.
class comparison {
 public:
  static constexpr double whole_risk = 0.01;
  static constexpr double self_risk = 0.015;
  static constexpr double inclusive_risk = 0.005;
  /// A function's second test, of its absolute cost, has this part of the first one's risk.
  static constexpr double second_look = 0.5;

  finding whole;
  finding shift;                   ///< What the functions that moved together did.
  std::vector<finding> self;       ///< For each row.
  std::vector<finding> inclusive;  ///< For each row.

  explicit comparison(const cost_table& table)
      : whole{finding::of({table.series(table.totals), whole_risk})},
        self(table.rows.size()),
        inclusive(table.rows.size()) {
    const common_shift common{table};
    if (common.all().is_usable()) shift = follow_whole(common.all().shift());
    judge_self(table, common);
    judge_inclusive(table, common);
    if (!table.has_repeats() && table.kind == cost_kind::time) doubt_single_runs(table);
  }

 private:
  /// A function with this share is the program, whatever the scraps around it did.
  static constexpr double nearly_all_percent = 90;

  /// A change that counts only if the whole program's does, and so adds no risk.
  [[nodiscard]] finding follow_whole(const cost_series& series) const {
    return follow_whole(finding::of({series, whole_risk}));
  }

  [[nodiscard]] finding follow_whole(finding found) const {
    if (is_change(found.outcome) && found.outcome != whole.outcome) found.outcome = verdict::unsure;
    return found;
  }

  /// Some costs can be ten times as large in the next run of an unchanged program: those of the
  /// kernel, such as clearing a page, and those of small functions. A single run cannot show that.
  void doubt_single_runs(const cost_table& table) {
    constexpr double large_change = 0.05;  // Of the program.
    const double program = std::min(table.mean(table.totals, 0), table.mean(table.totals, 1));
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      const cost_table::row& costs = table.rows[row];
      const auto doubt = [&](finding& found, const run_tallies& cost) {
        const double change = std::abs(table.mean(cost, 1) - table.mean(cost, 0));
        if (costs.is_in_kernel || change < large_change * program) found = follow_whole(found);
      };
      doubt(self[row], costs.self);
      doubt(inclusive[row], costs.inclusive);
    }
  }

  /// The risk is shared out by samples (weighted Bonferroni), so that a thousand tiny functions do
  /// not blunt the test of a large one.
  void judge_self(const cost_table& table, const common_shift& common) {
    std::vector<std::size_t> tested;
    std::vector<cost_series> series;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      if (samples_in(table.rows[row].self) < fewest_samples_to_test) continue;
      tested.push_back(row);
      series.push_back(common.besides_self(row).measure(table.rows[row].self));
    }
    const std::vector<noise_belief> noise = learn_noise(series);
    for (std::size_t i = 0; i < tested.size(); ++i) {
      const run_tallies& cost = table.rows[tested[i]].self;
      const double risk = self_risk * samples_in(cost) / samples_in(table.totals);
      self[tested[i]] =
          judge(table, cost, common.besides_self(tested[i]), {series[i], noise[i], risk});
    }
  }

  /// Callers repeat each other's samples, so they do not vote on each other's noise.
  void judge_inclusive(const cost_table& table, const common_shift& common) {
    std::vector<std::size_t> callers;
    double all_samples = 0;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      const run_tallies& cost = table.rows[row].inclusive;
      const double samples = samples_in(cost);
      if (samples == samples_in(table.rows[row].self)) {
        inclusive[row] = self[row];
      } else if (table.share(cost) >= nearly_all_percent &&
                 !common.besides_callees(row).is_usable() && table.is_on_both_sides(cost)) {
        inclusive[row] = follow_whole(table.series(cost));
      } else if (samples >= fewest_samples_to_test) {
        callers.push_back(row);
        all_samples += samples;
      }
    }
    for (const std::size_t row : callers) {
      const run_tallies& cost = table.rows[row].inclusive;
      const yardstick rest = common.besides_callees(row);
      inclusive[row] = judge(table, cost, rest,
                             {rest.measure(cost), inclusive_risk * samples_in(cost) / all_samples});
    }
  }

  /// Weighs a cost's change against the rest, and its absolute change.
  [[nodiscard]] finding judge(const cost_table& table, const run_tallies& cost,
                              const yardstick& rest, const cost_change& relative) const {
    constexpr double risk_of_needless_doubt = 0.04;
    finding found = finding::of(relative, rest.is_usable());
    const cost_series absolute = table.series(cost);
    if (found.is_relative && is_change(found.outcome)) {
      // A function that stands still while the rest gets slower is not faster.
      const verdict others = cost_change{rest.shift(), risk_of_needless_doubt}.judge();
      const bool is_doubtful = (found.outcome == verdict::slower) != (absolute.ratio() > 1) ||
                               (is_change(others) && others != found.outcome);
      return is_doubtful ? finding::of({absolute, relative.risk()}) : found;
    }
    if (is_change(found.outcome)) return found;
    // Where the rest stood still, its sampling error need not blur the function's.
    constexpr double nearly_still = 1.0 / 3;
    if (found.is_relative &&
        std::log(rest.shift().ratio()) / std::log(absolute.ratio()) < nearly_still) {
      finding alone = finding::of({absolute, second_look * relative.risk()});
      if (is_change(alone.outcome)) return alone;
    }
    return table.share(cost) >= nearly_all_percent ? follow_whole(absolute) : found;
  }
};

}  // namespace opcore::detail
