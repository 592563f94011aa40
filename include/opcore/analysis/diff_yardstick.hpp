#pragma once

#include <opcore/analysis/diff_noise.hpp>
#include <opcore/analysis/diff_table.hpp>
#include <optional>

namespace opcore::detail {

/// A function with fewer samples in all runs together is not tested.
inline constexpr double fewest_samples_to_test = 10;

/// A weighted sum of the functions that moved together. It tells how fast the machine was in each
/// run, so dividing by it takes out the noise that all functions share.
class yardstick {
 public:
  explicit yardstick(const cost_table& table)
      : table_{table}, noise_(table.rows.size(), least_noise), weights_(table.rows.size()) {
    for (std::size_t row = 0; row < table.rows.size(); ++row)
      if (samples_in(table.rows[row].self) >= fewest_samples_to_test) tested_.push_back(row);
    weigh({});
    const auto beliefs = learn_noise(own_series());
    for (std::size_t i = 0; i < tested_.size(); ++i) noise_[tested_[i]] = median_noise(beliefs[i]);
    weigh({});
    weigh(find_movers());
  }

  /// The rows with enough samples of their own.
  [[nodiscard]] const std::vector<std::size_t>& tested() const { return tested_; }

  /// For each of `tested`, its own cost against the rest.
  [[nodiscard]] std::vector<cost_series> own_series() const {
    std::vector<cost_series> all;
    all.reserve(tested_.size());
    for (const std::size_t row : tested_) all.push_back(measure(table_.rows[row].self, row));
    return all;
  }

  /// Whether enough is left to measure by, without the function in `row`.
  [[nodiscard]] bool can_measure(std::size_t row) const {
    constexpr double fewest_samples = 20;
    return std::ranges::all_of(parts_without(row), [](const part& each) {
      return each.weight >= 1 && each.weight * each.weight >= fewest_samples * each.variance;
    });
  }

  /// A cost of the function in `row`, against the rest if there is enough of it, else absolute.
  [[nodiscard]] cost_series measure(const run_tallies& cost, std::size_t row) const {
    std::vector<observation> seen = table_.observe(cost);
    if (can_measure(row)) {
      const std::vector<part> rest = parts_without(row);
      for (std::size_t run = 0; run < seen.size(); ++run) {
        seen[run].exposure *= rest[run].weight;
        seen[run].blur = rest[run].variance / rest[run].weight / rest[run].weight;
      }
    }
    return {std::move(seen), table_.base_runs};
  }

  /// The yardstick's own absolute cost. Nothing if some run has none of it.
  [[nodiscard]] std::optional<cost_series> shift(std::optional<std::size_t> without = {}) const {
    std::vector<observation> seen;
    for (const part& each : without ? parts_without(*without) : parts_) {
      if (each.weight <= 0 || each.variance <= 0) return std::nullopt;
      seen.push_back({each.weight * each.weight / each.variance, each.weight / each.variance});
    }
    return cost_series{std::move(seen), table_.base_runs};
  }

 private:
  struct part {
    double weight = 0;
    double variance = 0;
  };

  /// Assumed when weighing, so that no one function is the whole yardstick.
  static constexpr double least_noise = 0.03 * 0.03;
  /// A function this many standard deviations from the shift has moved by itself.
  static constexpr double far = 3;

  void add(std::vector<part>& parts, std::size_t row, double sign) const {
    for (std::size_t run = 0; run < parts.size(); ++run) {
      const tally& own = table_.rows[row].self[run];
      parts[run].weight += sign * weights_[row] * static_cast<double>(own.weight);
      parts[run].variance += sign * weights_[row] * weights_[row] * own.weight_squares;
    }
  }

  [[nodiscard]] std::vector<part> parts_without(std::size_t row) const {
    std::vector<part> rest = parts_;
    add(rest, row, -1);
    return rest;
  }

  /// Each function counts by the inverse of its variance.
  void weigh(const std::vector<std::size_t>& left_out) {
    const auto runs = static_cast<double>(table_.totals.size());
    for (std::size_t row = 0; row < weights_.size(); ++row)
      weights_[row] =
          1 / (1 + std::max(noise_[row], least_noise) * samples_in(table_.rows[row].self) / runs);
    for (const std::size_t row : left_out) weights_[row] = 0;
    parts_.assign(table_.totals.size(), {});
    for (std::size_t row = 0; row < weights_.size(); ++row) add(parts_, row, 1);
  }

  /// A shift, the functions that it does not explain, and how far-fetched that story is.
  struct story {
    double shift = 1;
    std::vector<std::size_t> movers{};
    double surprise = 0;  ///< In squared standard deviations.
  };

  [[nodiscard]] story tell(double shift, std::span<const cost_series> absolute) const {
    constexpr double surprise_of_size = 6;  // More for the whole program than for a sliver of it.
    const double all_samples = samples_in(table_.totals);
    story told{shift};
    std::array<double, 2> steady{};
    for (std::size_t i = 0; i < tested_.size(); ++i) {
      const std::size_t row = tested_[i];
      const run_tallies& own = table_.rows[row].self;
      const double score = absolute[i].score(shift, noise_[row]);
      told.surprise +=
          std::min(score * score, far * far + surprise_of_size * samples_in(own) / all_samples);
      if (std::abs(score) > far) {
        told.movers.push_back(row);
      } else {
        for (const std::size_t side : {0U, 1U})
          steady.at(side) += weights_[row] * table_.mean(own, side);
      }
    }
    if (steady[0] > 0 && steady[1] > 0) told.shift = steady[1] / steady[0];
    return told;
  }

  /// "A doubled" and "everything doubled, and the rest halved" fit the same samples. The simpler
  /// story wins: few movers, and a shift no larger than the runs' own scatter.
  [[nodiscard]] std::vector<std::size_t> find_movers() const {
    constexpr double surprise_of_real_shift = 20;
    constexpr double large_percent = 2;
    const cost_series whole = table_.series(table_.totals);
    const double machine_noise =
        std::max(whole.has_repeats() ? median_noise(learn_noise({&whole, 1})[0]) : 0.01, least_noise);
    std::vector<cost_series> absolute;
    std::vector<double> guesses{whole.ratio()};
    for (const std::size_t row : tested_) {
      const double ratio = absolute.emplace_back(table_.series(table_.rows[row].self)).ratio();
      if (table_.share(table_.rows[row].self) >= large_percent && std::isnormal(ratio))
        guesses.push_back(ratio);
    }
    story best{.surprise = HUGE_VAL};
    for (const double guess : guesses) {
      story told = tell(tell(guess, absolute).shift, absolute);
      if (told.movers.size() == tested_.size()) continue;
      const double score = whole.score(whole.ratio() / told.shift, machine_noise);
      told.surprise += std::min(score * score, surprise_of_real_shift);
      if (told.surprise < best.surprise) best = std::move(told);
    }
    return std::isinf(best.surprise) ? tested_ : best.movers;
  }

  const cost_table& table_;
  std::vector<std::size_t> tested_;
  std::vector<double> noise_;
  std::vector<double> weights_;
  std::vector<part> parts_;
};

}  // namespace opcore::detail
