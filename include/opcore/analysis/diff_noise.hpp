#pragma once

#include <numeric>
#include <opcore/analysis/diff_series.hpp>

// A few runs cannot pin down how noisy a cost is, so every level of noise gets a probability.
namespace opcore::detail {

inline constexpr std::size_t noise_level_count = 46;

/// Relative variances: none, then standard deviations from 0.2% to 600%, each a fifth above the last.
inline constexpr auto noise_levels = [] {
  std::array<double, noise_level_count + 1> levels{0, 0.002 * 0.002};
  for (std::size_t i = 2; i < levels.size(); ++i) levels.at(i) = levels.at(i - 1) * 1.2 * 1.2;
  return levels;
}();

/// A probability for each of `noise_levels`.
using noise_belief = std::array<double, noise_level_count>;

inline noise_belief normalised(noise_belief belief) {
  const double sum = std::accumulate(belief.begin(), belief.end(), 0.0);
  for (double& each : belief) each /= sum;
  return belief;
}

inline double median_noise(const noise_belief& belief) {
  std::size_t level = 0;
  for (double below = belief[0]; below < 0.5;) below += belief.at(++level);
  return noise_levels.at(level);
}

/// Even in the log of the whole variance, which alone would give Student's t-test with sampling
/// error as a floor. Only noise far above 50% is held to be unusual.
inline noise_belief open_mind(const cost_series& series) {
  constexpr double unusual = 0.5 * 0.5;
  const double floor = series.sampling_variance();
  noise_belief belief{};
  for (std::size_t i = 0; i < belief.size(); ++i)
    belief[i] = std::log1p((noise_levels[i + 1] - noise_levels[i]) / (floor + noise_levels[i])) /
                (1 + noise_levels[i] / unusual);
  return normalised(belief);
}

inline noise_belief noise_evidence(const cost_series& series) {
  noise_belief fit{};
  for (std::size_t i = 0; i < fit.size(); ++i) fit[i] = series.log_likelihood(noise_levels[i]);
  const double best = std::ranges::max(fit);
  for (double& each : fit) each = std::exp(each - best);
  return fit;
}

/// The noise of each series, from its own runs and from how common each level is among the others
/// (empirical Bayes). With one run a side there is nothing to go by, and none is assumed.
inline std::vector<noise_belief> learn_noise(std::span<const cost_series> all) {
  constexpr double open_mind_votes = 4;  // Each other series has one.
  constexpr int rounds = 8;
  std::vector<noise_belief> beliefs(all.size());
  if (all.empty() || !all.front().has_repeats()) return {all.size(), noise_belief{1}};
  std::vector<noise_belief> priors;
  std::vector<noise_belief> evidence;
  for (const cost_series& each : all) {
    priors.push_back(open_mind(each));
    evidence.push_back(noise_evidence(each));
  }
  noise_belief votes{};
  for (int round = 0; round < rounds; ++round) {
    noise_belief next_votes{};
    for (std::size_t i = 0; i < all.size(); ++i) {
      noise_belief& own = beliefs[i];
      for (std::size_t level = 0; level < own.size(); ++level)
        own[level] =
            evidence[i][level] * (open_mind_votes * priors[i][level] + (votes[level] - own[level]));
      own = normalised(own);
      std::ranges::transform(next_votes, own, next_votes.begin(), std::plus{});
    }
    votes = next_votes;
  }
  return beliefs;
}

}  // namespace opcore::detail
