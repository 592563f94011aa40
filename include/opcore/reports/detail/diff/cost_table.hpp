#pragma once

#include <map>
#include <opcore/analysis/tally.hpp>
#include <opcore/reports/detail/diff/cost_series.hpp>
#include <string>

namespace opcore::detail {

/// A tally for each run, the base's first.
using run_tallies = std::vector<tally>;

/// A cost with fewer samples in all runs together is not tested.
inline constexpr double fewest_samples_to_test = 10;

inline void add_runs(run_tallies& to, const run_tallies& more) {
  to.resize(more.size());
  for (std::size_t run = 0; run < more.size(); ++run) to[run] += more[run];
}

inline double samples_in(std::span<const tally> runs) {
  double samples = 0;
  for (const tally& each : runs) samples += static_cast<double>(each.samples);
  return samples;
}

/// What each function cost in each run of a comparison.
struct cost_table {
  struct row {
    std::string name;
    std::string image;
    run_tallies self{};
    run_tallies inclusive{};
    bool is_in_kernel = false;
    bool is_own = false;
  };
  /// The rows of a stack, from the innermost, each once.
  using path = std::vector<std::uint32_t>;

  std::size_t base_runs = 0;
  cost_kind kind = cost_kind::time;
  run_tallies totals;  ///< No run is empty.
  std::vector<row> rows;
  std::map<path, run_tallies> stacks;

  cost_table(std::size_t in_base, std::size_t in_new)
      : base_runs{in_base}, totals(in_base + in_new) {}

  void add_row(std::string name) {
    rows.push_back({std::move(name), "", run_tallies(totals.size()), run_tallies(totals.size())});
  }

  void add(std::size_t run, const path& stack, const tally& amount) {
    totals[run] += amount;
    rows[stack.front()].self[run] += amount;
    for (const std::uint32_t each : stack) rows[each].inclusive[run] += amount;
    stacks.try_emplace(stack, totals.size()).first->second[run] += amount;
  }

  [[nodiscard]] bool has_repeats() const { return totals.size() > 2; }

  /// 0 is the base and 1 the new side.
  [[nodiscard]] std::span<const tally> side(const run_tallies& of, std::size_t which) const {
    return which == 0 ? std::span{of}.first(base_runs) : std::span{of}.subspan(base_runs);
  }

  /// The weight of an average run.
  [[nodiscard]] double mean(const run_tallies& of, std::size_t which) const {
    double sum = 0;
    for (const tally& each : side(of, which)) sum += static_cast<double>(each.weight);
    return sum / static_cast<double>(side(of, which).size());
  }

  /// The percentage of the program, on the side where it is larger.
  [[nodiscard]] double share(const run_tallies& of) const {
    return 100 * std::max(mean(of, 0) / mean(totals, 0), mean(of, 1) / mean(totals, 1));
  }

  [[nodiscard]] bool is_on_both_sides(const run_tallies& of) const {
    return samples_in(side(of, 0)) > 0 && samples_in(side(of, 1)) > 0;
  }

  /// Weights as counts of equal samples (Kish), with exposures that make rates absolute costs.
  [[nodiscard]] std::vector<observation> observe(const run_tallies& of) const {
    // A function's periods may be longer or shorter than is usual in its runs.
    double weights = 0;
    double squares = 0;
    for (std::size_t run = 0; run < of.size(); ++run) {
      weights += static_cast<double>(of[run].weight) / period(run);
      squares += of[run].weight_squares / period(run) / period(run);
    }
    std::vector<observation> seen;
    seen.reserve(of.size());
    for (std::size_t run = 0; run < of.size(); ++run) {
      const double own_period = period(run) * (squares > 0 ? squares / weights : 1);
      seen.push_back({static_cast<double>(of[run].weight) / own_period, 1 / own_period});
    }
    return seen;
  }

  [[nodiscard]] cost_series series(const run_tallies& of) const {
    return {observe(of), base_runs, kind};
  }

 private:
  /// A heap's blocks stand for more bytes the smaller they are, so the runs' averages would differ
  /// by chance. `observe` then finds one for each cost from all runs.
  [[nodiscard]] double period(std::size_t run) const {
    if (kind == cost_kind::bytes) return 1;
    return totals[run].weight_squares / static_cast<double>(totals[run].weight);
  }
};

}  // namespace opcore::detail
