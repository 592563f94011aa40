#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

// One cost across the runs of two sides, as negative binomial counts: Poisson sampling of a true
// cost that itself varies from run to run. docs/opdiff.md gives the method.
namespace opcore::detail {

/// What one run saw of one cost.
struct observation {
  double count = 0;
  double exposure = 1;  ///< The count that a rate of 1 would give.
  double blur = 0;      ///< The relative variance of an exposure that was itself measured.
};

/// Twice the log of how much likelier `count` is as its own mean than with `mean`, if the variance
/// is mean + dispersion * mean².
inline double deviance(double count, double mean, double dispersion) {
  const double k = std::max(dispersion, 1e-18);
  const double own = count > 0 ? count * std::log(count / mean) : 0;
  return std::max(0.0,
                  2 * (own - (count + 1 / k) * (std::log1p(k * count) - std::log1p(k * mean))));
}

/// How much a count scatters between runs.
struct noise_level {
  double variance = 0;  ///< Of the true cost, relative to its square.
  double sampling = 1;  ///< The part of Poisson's variance that the sampler adds.
};

/// Whether a cost changes with the speed of the machine, as time does and bytes do not.
enum class cost_kind : std::uint8_t { time, bytes };

class cost_series {
 public:
  /// The first `base_runs` are the base. Each side needs a run, and each run an exposure.
  cost_series(std::vector<observation> runs, std::size_t base_runs,
              cost_kind kind = cost_kind::time)
      : runs_{std::move(runs)},
        base_runs_{base_runs},
        sums_{sum_of(side(0)), sum_of(side(1))},
        kind_{kind} {}

  [[nodiscard]] cost_kind kind() const { return kind_; }

  /// The new rate over the base's. It is infinite if only the new side has samples.
  [[nodiscard]] double ratio() const {
    return sums_[0].count > 0 ? sums_[1].rate() / sums_[0].rate() : HUGE_VAL;
  }

  [[nodiscard]] bool has_repeats() const { return runs_.size() > 2; }

  /// Whether it is measured against other costs of the same runs.
  [[nodiscard]] bool is_relative() const { return sums_[0].blur > 0; }

  [[nodiscard]] double mean_count() const {
    return (sums_[0].count + sums_[1].count) / static_cast<double>(runs_.size());
  }

  /// The relative variance that sampling alone gives one run.
  [[nodiscard]] double sampling_variance() const {
    double blur = 0;
    for (const observation& each : runs_) blur += each.blur;
    return 1 / mean_count() + blur / static_cast<double>(runs_.size());
  }

  /// By how many standard deviations the ratio is above `supposed`. This is the signed root of the
  /// likelihood ratio, which stays close to normal for small counts and for zero.
  [[nodiscard]] double score(double supposed, noise_level noise) const {
    const auto& [old, now] = sums_;
    const double k0 = old.dispersion(noise.variance);
    const double k1 = now.dispersion(noise.variance);
    const double e0 = old.exposure;
    const double e1 = now.exposure * supposed;
    // The likeliest rate for both sides solves a x² - b x - c = 0.
    const double a = e0 * e1 * (k0 + k1);
    const double b = old.count * k1 * e1 + now.count * k0 * e0 - e0 - e1;
    const double c = old.count + now.count;
    const double root = std::sqrt(b * b + 4 * a * c);
    const double rate = b > 0 ? (b + root) / (2 * a) : 2 * c / (root - b);
    const double misfit = deviance(old.count, rate * e0, k0) + deviance(now.count, rate * e1, k1);
    return std::copysign(std::sqrt(misfit / noise.sampling), now.count * e0 - old.count * e1);
  }

  /// How well `noise` explains the scatter within the sides, whatever lies between them. It is the
  /// saddlepoint form, with Cox and Reid's allowance for each side's mean being fitted.
  [[nodiscard]] double log_likelihood(noise_level noise) const {
    double misfit = 0;
    for (const std::size_t i : {0U, 1U}) {
      if (side(i).size() < 2 || sums_.at(i).count <= 0) continue;
      double information = 0;
      for (const observation& each : side(i)) {
        const double k = noise.variance + each.blur;
        const double mean = sums_.at(i).rate() * each.exposure;
        misfit += deviance(each.count, mean, k) / noise.sampling + std::log1p(k * each.count);
        information += mean / (1 + k * mean);
      }
      misfit += std::log(information) +
                static_cast<double>(side(i).size() - 1) * std::log(noise.sampling);
    }
    return -misfit / 2;
  }

 private:
  struct sum {
    double count = 0;
    double exposure = 0;
    double noise_left = 0;  // After averaging: 1/n for n equal runs.
    double blur = 0;

    [[nodiscard]] double rate() const { return count / exposure; }
    [[nodiscard]] double dispersion(double noise) const { return noise * noise_left + blur; }
  };

  static sum sum_of(std::span<const observation> runs) {
    sum all;
    for (const observation& each : runs) {
      all.count += each.count;
      all.exposure += each.exposure;
    }
    for (const observation& each : runs) {
      const double part = each.exposure / all.exposure;
      all.noise_left += part * part;
      all.blur += part * part * each.blur;
    }
    return all;
  }

  [[nodiscard]] std::span<const observation> side(std::size_t which) const {
    return which == 0 ? std::span{runs_}.first(base_runs_) : std::span{runs_}.subspan(base_runs_);
  }

  std::vector<observation> runs_;
  std::size_t base_runs_;
  std::array<sum, 2> sums_;
  cost_kind kind_;
};

}  // namespace opcore::detail
