#pragma once

#include <numeric>
#include <opcore/reports/detail/diff/cost_series.hpp>

// A few runs cannot pin down how noisy a cost is, so every level of noise gets a probability.
namespace opcore::detail {

inline constexpr std::size_t noise_level_count = 54;
/// The level of sampling error alone. Those below it are for a sampler that ticks evenly, which
/// counts a long stretch of one function almost exactly.
inline constexpr std::size_t poisson_level = 8;
inline constexpr double noise_step = 1.2 * 1.2;

/// From a quarter of Poisson's standard deviation, to all of it and a cost that varies by 600%.
inline constexpr auto noise_levels = [] {
  std::array<noise_level, noise_level_count + 1> levels{};
  levels.fill({0, 1});  // gcc 12 forgets the members' defaults in a constant array.
  for (std::size_t i = poisson_level; i > 0; --i)
    levels.at(i - 1).sampling = levels.at(i).sampling / noise_step;
  levels.at(poisson_level + 1).variance = 0.002 * 0.002;
  for (std::size_t i = poisson_level + 2; i < levels.size(); ++i)
    levels.at(i).variance = levels.at(i - 1).variance * noise_step;
  return levels;
}();

/// A probability for each of `noise_levels`.
using noise_belief = std::array<double, noise_level_count>;

inline noise_belief normalised(noise_belief belief) {
  const double sum = std::accumulate(belief.begin(), belief.end(), 0.0);
  for (double& each : belief) each /= sum;
  return belief;
}

inline noise_level median_noise(const noise_belief& belief) {
  std::size_t level = 0;
  for (double below = belief[0]; below < 0.5;) below += belief.at(++level);
  return noise_levels.at(level);
}

/// Even in the log of the whole variance, which alone would give Student's t-test. Only noise far
/// above 50%, and less scatter than Poisson's, are held to be unusual.
inline noise_belief open_mind(const cost_series& series) {
  constexpr double unusual = 0.5 * 0.5;
  constexpr double odds_of_even_sampling = 0.25;
  const double floor = series.sampling_variance();
  noise_belief belief{};
  std::fill_n(belief.begin(), poisson_level, odds_of_even_sampling * std::log(noise_step));
  for (std::size_t i = poisson_level; i < belief.size(); ++i) {
    const double variance = noise_levels[i].variance;
    belief[i] = std::log1p((noise_levels[i + 1].variance - variance) / (floor + variance)) /
                (1 + variance / unusual);
  }
  return normalised(belief);
}

/// For one run a side. On a shared machine a cost varies by about 11% against the rest of its run,
/// and by more in absolute terms, since the machine's speed varies too. Now and then it is far
/// more. That tail matters to small functions, of which there are many.
inline noise_belief assumed_noise(const cost_series& series) {
  noise_belief belief{};
  const auto add = [&](double deviation, double chance) {
    const auto* level =
        std::ranges::lower_bound(noise_levels, deviation * deviation, {}, &noise_level::variance);
    belief.at(static_cast<std::size_t>(level - noise_levels.data())) = chance;
  };
  // The same program allocates the same for the same input, but for paths and times in its texts.
  if (series.kind() == cost_kind::bytes) {
    add(0.002, 1);
    return belief;
  }
  if (series.is_relative()) {
    add(0.11, 1);
  } else {
    add(0.13, 0.6);
    add(0.155, 0.4);
  }
  add(0.39, 0.002);
  return normalised(belief);
}

inline noise_belief noise_evidence(const cost_series& series) {
  constexpr double least_scatter = 4;  // Small whole numbers agree by luck.
  noise_belief fit{};
  for (std::size_t i = 0; i < fit.size(); ++i) {
    const bool is_too_even =
        i < poisson_level && noise_levels[i].sampling * series.mean_count() < least_scatter;
    fit[i] = is_too_even ? -HUGE_VAL : series.log_likelihood(noise_levels[i]);
  }
  const double best = std::ranges::max(fit);
  for (double& each : fit) each = std::exp(each - best);
  return fit;
}

/// The noise of each series, from its own runs and from how common each level is among the others
/// (empirical Bayes). With one run a side there is nothing to go by, and a busy machine is assumed.
inline std::vector<noise_belief> learn_noise(std::span<const cost_series> all) {
  constexpr double open_mind_votes = 4;  // Each other series has one.
  const int rounds = all.size() > 1 ? 8 : 1;
  std::vector<noise_belief> beliefs(all.size());
  if (all.empty() || !all.front().has_repeats()) {
    std::ranges::transform(all, beliefs.begin(), assumed_noise);
    return beliefs;
  }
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
        own[level] = evidence[i][level] * (open_mind_votes * priors[i][level] +
                                           std::max(0.0, votes[level] - own[level]));
      own = normalised(own);
      std::ranges::transform(next_votes, own, next_votes.begin(), std::plus{});
    }
    votes = next_votes;
  }
  return beliefs;
}

}  // namespace opcore::detail
