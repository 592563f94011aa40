#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace opcore {

/// A range of percentages.
struct interval {
  double low = 0;
  double high = 0;
};

/// A sum of samples of one event.
struct tally {
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;   ///< The sum of their periods.
  double weight_squares = 0;  ///< The sum of the squares of their periods.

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
    constexpr double z = 1.959964;
    const auto total = static_cast<double>(whole.weight);
    const double n = total * total / whole.weight_squares;
    const double p = std::min(percent_of(whole) / 100, 1.0);
    const double centre = p + z * z / (2 * n);
    const double reach = z * std::sqrt(p * (1 - p) / n + z * z / (4 * n * n));
    const double scale = 100 / (1 + z * z / n);
    return {std::max(0.0, (centre - reach) * scale), std::min(100.0, (centre + reach) * scale)};
  }
};

}  // namespace opcore
