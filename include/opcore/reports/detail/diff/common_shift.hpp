#pragma once

#include <opcore/reports/detail/diff/noise.hpp>
#include <opcore/reports/detail/diff/program_parts.hpp>
#include <opcore/reports/detail/diff/yardstick.hpp>

namespace opcore::detail {

/// Finds the parts of a program that moved together, and makes yardsticks of them.
class common_shift {
 public:
  explicit common_shift(const cost_table& table)
      : table_{table}, cut_{table}, noise_(cut_.parts.size()), all_{table} {
    learn_noise_of_parts();
    std::vector<double> weights;
    for (std::size_t part = 0; part < noise_.size(); ++part) weights.push_back(weight_of(part));
    for (const std::size_t part : find_movers()) weights[part] = 0;

    self_.assign(table.rows.size(), all_);
    inclusive_.assign(table.rows.size(), all_);
    auto part = cut_.part_of.begin();
    for (const auto& [path, cost] : table.stacks) {
      const double weight = weights[*part++];
      all_.add(cost, weight);
      self_[path.front()].add(cost, weight);
      for (const std::uint32_t row : path) inclusive_[row].add(cost, weight);
    }
  }

  [[nodiscard]] const yardstick& all() const { return all_; }
  /// No cost is measured by its own samples.
  [[nodiscard]] yardstick besides_self(std::size_t row) const { return all_.without(self_[row]); }
  [[nodiscard]] yardstick besides_callees(std::size_t row) const {
    return all_.without(inclusive_[row]);
  }

 private:
  /// Assumed when weighing, so that no one part is the whole yardstick.
  static constexpr double least_noise = 0.03 * 0.03;

  /// A shift, the parts that it does not explain, and how unlikely that is.
  struct shift_fit {
    double shift = 1;
    std::vector<std::size_t> movers{};
    double surprise = 0;  ///< In squared standard deviations.
  };

  [[nodiscard]] const run_tallies& cost_of(std::size_t part) const { return cut_.parts[part].cost; }

  /// Each part counts by the inverse of its variance.
  [[nodiscard]] double weight_of(std::size_t part) const {
    const double samples = samples_in(cost_of(part)) / static_cast<double>(table_.totals.size());
    return 1 / (1 + std::max(noise_[part].variance, least_noise) * samples);
  }

  void learn_noise_of_parts() {
    yardstick all{table_};
    for (std::size_t part = 0; part < noise_.size(); ++part)
      all.add(cost_of(part), weight_of(part));
    std::vector<cost_series> series;
    for (std::size_t part = 0; part < noise_.size(); ++part) {
      yardstick own{table_};
      own.add(cost_of(part), weight_of(part));
      series.push_back(all.without(own).measure(cost_of(part)));
    }
    std::ranges::transform(learn_noise(series), noise_.begin(), median_noise);
  }

  [[nodiscard]] shift_fit fit_shift(double shift, std::span<const cost_series> absolute) const {
    constexpr double far = 3;  // Standard deviations from the shift.
    constexpr double surprise_of_size = 12;
    shift_fit fit{shift};
    std::array<double, 2> steady{};
    std::map<std::size_t, double> moved_parts;
    for (std::size_t part = 0; part < absolute.size(); ++part) {
      const double score = absolute[part].score(shift, noise_[part]);
      if (std::abs(score) > far) {
        fit.movers.push_back(part);
        fit.surprise += surprise_of_size * samples_in(cost_of(part)) / samples_in(table_.totals);
        ++moved_parts[cut_.parts[part].function];
      } else {
        fit.surprise += score * score - 1;
        for (const std::size_t side : {0U, 1U})
          steady.at(side) += weight_of(part) * table_.mean(cost_of(part), side);
      }
    }
    // One edit often moves several functions, and more often all parts of one.
    double moved = 0;
    for (const auto& each : moved_parts) moved += std::sqrt(each.second);
    fit.surprise += far * far * std::log2(1 + moved);
    if (steady[0] > 0 && steady[1] > 0) fit.shift = steady[1] / steady[0];
    return fit;
  }

  /// "A doubled" and "everything doubled, and the rest halved" fit the same samples. The simpler
  /// explanation wins: few movers, and a shift no larger than the runs' own scatter.
  [[nodiscard]] std::vector<std::size_t> find_movers() const {
    constexpr double surprise_of_real_shift = 20;
    constexpr double large_percent = 2;
    constexpr noise_level usual_machine{0.05 * 0.05};
    const cost_series whole = table_.series(table_.totals);
    noise_level machine = usual_machine;
    if (whole.has_repeats())
      machine.variance = std::max(median_noise(learn_noise({&whole, 1})[0]).variance, least_noise);
    std::vector<cost_series> absolute;
    std::vector<double> guesses{whole.ratio()};
    for (const program_parts::part& each : cut_.parts) {
      const double ratio = absolute.emplace_back(table_.series(each.cost)).ratio();
      if (table_.share(each.cost) >= large_percent && std::isnormal(ratio))
        guesses.push_back(ratio);
    }
    shift_fit best{.movers = std::vector<std::size_t>(absolute.size()), .surprise = HUGE_VAL};
    std::iota(best.movers.begin(), best.movers.end(), 0);
    for (const double guess : guesses) {
      shift_fit fit = fit_shift(fit_shift(guess, absolute).shift, absolute);
      if (fit.movers.size() == absolute.size()) continue;
      const double score = whole.score(whole.ratio() / fit.shift, machine);
      fit.surprise += std::min(score * score, surprise_of_real_shift);
      if (fit.surprise < best.surprise) best = std::move(fit);
    }
    return best.movers;
  }

  const cost_table& table_;
  program_parts cut_;
  std::vector<noise_level> noise_;  // For each part.
  yardstick all_;
  std::vector<yardstick> self_;  // For each row, its piece of `all_`.
  std::vector<yardstick> inclusive_;
};

}  // namespace opcore::detail
