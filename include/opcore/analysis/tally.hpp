#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opcore/model/event.hpp>

namespace opcore {

/// A range of percentages.
struct interval {
  double low = 0;
  double high = 0;
};

/// A sum of samples of one event.
struct tally {
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;  ///< The sum of their periods.
  /// The variance of `weight`. For ordinary samples it is the sum of the squares of their periods.
  double weight_squares = 0;

  tally& operator+=(const tally& more) {
    samples += more.samples;
    weight += more.weight;
    weight_squares += more.weight_squares;
    return *this;
  }

  /// The share by weight: samples with longer periods stand for more.
  [[nodiscard]] double percent_of(const tally& whole) const {
    return whole.weight == 0
               ? 0
               : 100 * static_cast<double>(weight) / static_cast<double>(whole.weight);
  }

  /// Wilson's 95% interval for that share. Unequal periods count as fewer samples (Kish).
  [[nodiscard]] interval confidence_in(const tally& whole) const {
    if (whole.weight_squares <= 0) return {0, 100};
    const auto total = static_cast<double>(whole.weight);
    const double n = total * total / whole.weight_squares;
    const double p = std::min(percent_of(whole) / 100, 1.0);
    const double centre = p + z * z / (2 * n);
    const double reach = z * std::sqrt(p * (1 - p) / n + z * z / (4 * n * n));
    const double scale = 100 / (1 + z * z / n);
    return {std::max(0.0, (centre - reach) * scale), std::min(100.0, (centre + reach) * scale)};
  }

  /// For an event that `states_error`: in 95% of recordings, `weight` is off by no more than this.
  /// `unseen` is the weight that can go without any sample, of which the variance says nothing.
  [[nodiscard]] double error(double unseen) const {
    return std::hypot(z * std::sqrt(weight_squares), unseen);
  }

  /// The 95% interval for the share of a sum of that event. Where blocks of all sizes stand side by
  /// side, the part's own variance counts, and not the average one.
  [[nodiscard]] interval confidence_in(const tally& whole, const event& of) const {
    if (!of.states_error || whole.weight == 0) return confidence_in(whole);
    const double p = std::min(percent_of(whole) / 100, 1.0);
    const double of_rest = std::max(whole.weight_squares - weight_squares, 0.0);
    const double reach = z * std::sqrt((1 - p) * (1 - p) * weight_squares + p * p * of_rest) /
                         static_cast<double>(whole.weight);
    return {100 * std::max(0.0, p - reach), 100 * std::min(1.0, p + reach)};
  }

  static constexpr double z = 1.959964;
};

}  // namespace opcore
