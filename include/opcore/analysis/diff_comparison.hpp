#pragma once

#include <opcore/analysis/diff_change.hpp>
#include <opcore/analysis/diff_yardstick.hpp>

namespace opcore::detail {

/// The verdict on one cost.
struct finding {
  verdict outcome = verdict::unsure;
  std::optional<cost_change> change{};  ///< Nothing if there were too few samples.
  bool is_relative = false;             ///< The common shift has been taken out of `change`.

  static finding of(const cost_change& change, bool is_relative = false) {
    return {change.judge(), change, is_relative};
  }

  [[nodiscard]] bool is_slower_by(double percent) const {
    return outcome == verdict::slower && change->percent() > percent;
  }
};

/// Verdicts on a table. If nothing changed, the chance of any `slower` or `faster` is the sum of the
/// three risks, which stays under 5% to leave room for what the model gets wrong.
class comparison {
 public:
  static constexpr double whole_risk = 0.01;
  static constexpr double self_risk = 0.02;
  static constexpr double inclusive_risk = 0.005;

  finding whole;
  finding shift;                   ///< What the functions that moved together did.
  std::vector<finding> self;       ///< For each row.
  std::vector<finding> inclusive;  ///< For each row.

  explicit comparison(const cost_table& table)
      : whole{finding::of({table.series(table.totals), whole_risk})},
        self(table.rows.size()),
        inclusive(table.rows.size()) {
    const yardstick rest{table};
    if (const auto moved = rest.shift()) shift = follow_whole(*moved);
    judge_self(table, rest);
    judge_inclusive(table, rest);
  }

 private:
  /// A change that counts only if the whole program's does, and so adds no risk.
  [[nodiscard]] finding follow_whole(const cost_series& series) const {
    finding found = finding::of({series, whole_risk});
    if (is_change(found.outcome) && found.outcome != whole.outcome) found.outcome = verdict::unsure;
    return found;
  }

  /// The risk is shared out by samples (weighted Bonferroni), so that a thousand tiny functions do
  /// not blunt the test of a large one.
  void judge_self(const cost_table& table, const yardstick& rest) {
    constexpr double nearly_all_percent = 90;
    const std::vector<cost_series> series = rest.own_series();
    const std::vector<noise_belief> noise = learn_noise(series);
    for (std::size_t i = 0; i < series.size(); ++i) {
      const std::size_t row = rest.tested()[i];
      const run_tallies& cost = table.rows[row].self;
      const double risk = self_risk * samples_in(cost) / samples_in(table.totals);
      self[row] = cross_check({series[i], noise[i], risk}, table.series(cost), risk, rest, row);
      // Such a function is the program, whatever the scraps around it did.
      if (is_change(whole.outcome) && !is_change(self[row].outcome) &&
          table.share(cost) >= nearly_all_percent)
        self[row] = follow_whole(table.series(cost));
    }
  }

  /// Callers repeat each other's samples, so they do not vote on each other's noise.
  void judge_inclusive(const cost_table& table, const yardstick& rest) {
    std::vector<std::size_t> callers;
    double all_samples = 0;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      const double samples = samples_in(table.rows[row].inclusive);
      if (samples == samples_in(table.rows[row].self)) {
        inclusive[row] = self[row];
      } else if (samples >= fewest_samples_to_test) {
        callers.push_back(row);
        all_samples += samples;
      }
    }
    for (const std::size_t row : callers) {
      const run_tallies& cost = table.rows[row].inclusive;
      const double risk = inclusive_risk * samples_in(cost) / all_samples;
      inclusive[row] =
          cross_check({rest.measure(cost, row), risk}, table.series(cost), risk, rest, row);
    }
  }

  /// A function that stands still while the rest gets slower is not faster. Where the rest moving
  /// may be the whole story, the absolute cost decides.
  static finding cross_check(const cost_change& relative, const cost_series& absolute, double risk,
                             const yardstick& rest, std::size_t row) {
    constexpr double risk_of_needless_doubt = 0.04;
    finding found = finding::of(relative, rest.can_measure(row));
    if (!found.is_relative || !is_change(found.outcome)) return found;
    const bool is_slower = found.outcome == verdict::slower;
    const verdict others = cost_change{rest.shift(row).value(), risk_of_needless_doubt}.judge();
    if (is_slower != (absolute.ratio() > 1) || (is_change(others) && others != found.outcome))
      return finding::of({absolute, risk});
    return found;
  }
};

}  // namespace opcore::detail
