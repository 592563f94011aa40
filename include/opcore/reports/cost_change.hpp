#pragma once

#include <numbers>
#include <opcore/analysis/tally.hpp>
#include <opcore/reports/detail/diff/noise.hpp>
#include <string_view>

namespace opcore {

/// `unsure` is what the runs cannot tell. `same` is within `cost_change::same_within_percent`.
enum class verdict : std::uint8_t { slower, faster, unsure, same };

inline std::string_view name_of(verdict of) {
  return std::array{"slower", "faster", "unsure", "same"}.at(static_cast<std::size_t>(of));
}

/// For people to read: bytes get larger and smaller.
inline std::string_view name_of(verdict of, weight_unit unit) {
  if (unit != weight_unit::bytes || of > verdict::faster) return name_of(of);
  return of == verdict::slower ? "larger" : "smaller";
}

inline bool is_change(verdict of) { return of == verdict::slower || of == verdict::faster; }

/// The change in one cost, judged so that chance alone passes for one with probability `risk`.
class cost_change {
 public:
  /// A cost is the same if it cannot have moved by this much.
  static constexpr double same_within_percent = 10;

  cost_change(detail::cost_series series, const detail::noise_belief& noise, double risk)
      : series_{std::move(series)}, noise_{noise}, risk_{risk} {}
  /// For a cost that has only its own runs to tell its noise.
  cost_change(const detail::cost_series& series, double risk)
      : cost_change{series, detail::learn_noise({&series, 1}).front(), risk} {}

  [[nodiscard]] double risk() const { return risk_; }

  /// Infinite for a cost that the base does not have.
  [[nodiscard]] double percent() const { return 100 * (series_.ratio() - 1); }

  [[nodiscard]] verdict judge() const {
    constexpr double margin = same_within_percent / 100;
    if (is_beyond(1, up)) return verdict::slower;
    if (is_beyond(1, down)) return verdict::faster;
    return is_beyond(1 - margin, up) && is_beyond(1 + margin, down) ? verdict::same
                                                                    : verdict::unsure;
  }

  /// Every change that the runs do not rule out. Its top may be infinite.
  [[nodiscard]] interval range() const { return {100 * (limit(up) - 1), 100 * (limit(down) - 1)}; }

 private:
  static constexpr double up = 1;
  static constexpr double down = -1;

  /// Whether the runs show that the true ratio lies in that direction from `supposed`.
  [[nodiscard]] bool is_beyond(double supposed, double direction) const {
    if (direction * (series_.ratio() - supposed) <= 0) return false;
    double chance = 0;
    for (std::size_t i = 0; i < noise_.size() && chance < risk_; ++i)
      if (noise_[i] > risk_ * 1e-4)
        chance +=
            noise_[i] * std::erfc(direction * series_.score(supposed, detail::noise_levels[i]) /
                                  std::numbers::sqrt2);
    return chance < risk_;
  }

  [[nodiscard]] double limit(double direction) const {
    constexpr double log_of_farthest = 16;
    constexpr int halvings = 22;
    double ruled_out = -direction * log_of_farthest;
    double possible = -ruled_out;
    if (!is_beyond(std::exp(ruled_out), direction)) return direction > 0 ? 0 : HUGE_VAL;
    for (int i = 0; i < halvings; ++i) {
      const double middle = (ruled_out + possible) / 2;
      (is_beyond(std::exp(middle), direction) ? ruled_out : possible) = middle;
    }
    return std::exp(ruled_out);
  }

  detail::cost_series series_;
  detail::noise_belief noise_;
  double risk_;
};

}  // namespace opcore
