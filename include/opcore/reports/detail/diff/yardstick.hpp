#pragma once

#include <opcore/reports/detail/diff/cost_table.hpp>

namespace opcore::detail {

/// A weighted sum of costs that moved together. It tells how fast the machine was in each run, so
/// dividing by it takes out the noise that all functions share.
class yardstick {
 public:
  explicit yardstick(const cost_table& table) : table_{&table}, runs_(table.totals.size()) {}

  void add(const run_tallies& cost, double weight) {
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      runs_[run].weight += weight * static_cast<double>(cost[run].weight);
      runs_[run].variance += weight * weight * cost[run].weight_squares;
      runs_[run].samples += weight > 0 ? cost[run].samples : 0;
    }
  }

  /// `piece` must have been added here, with the same weights.
  [[nodiscard]] yardstick without(const yardstick& piece) const {
    yardstick rest = *this;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      rest.runs_[run].weight -= piece.runs_[run].weight;
      rest.runs_[run].variance -= piece.runs_[run].variance;
      rest.runs_[run].samples -= piece.runs_[run].samples;
    }
    return rest;
  }

  /// Whether every run has enough of it to measure by.
  [[nodiscard]] bool is_usable() const {
    constexpr std::uint64_t fewest_samples = 20;
    return table_->kind == cost_kind::time && std::ranges::all_of(runs_, [](const sum& each) {
             return each.samples >= fewest_samples && each.weight > 0 && each.variance > 0;
           });
  }

  /// A cost against this, or as it is if this is not usable.
  [[nodiscard]] cost_series measure(const run_tallies& cost) const {
    std::vector<observation> seen = table_->observe(cost);
    if (is_usable()) {
      for (std::size_t run = 0; run < seen.size(); ++run) {
        seen[run].exposure *= runs_[run].weight;
        seen[run].blur = runs_[run].variance / runs_[run].weight / runs_[run].weight;
      }
    }
    return {std::move(seen), table_->base_runs, table_->kind};
  }

  /// Its own absolute cost. It must be usable.
  [[nodiscard]] cost_series shift() const {
    std::vector<observation> seen;
    seen.reserve(runs_.size());
    for (const sum& each : runs_)
      seen.push_back({each.weight * each.weight / each.variance, each.weight / each.variance});
    return {std::move(seen), table_->base_runs};
  }

 private:
  struct sum {
    double weight = 0;
    double variance = 0;
    std::uint64_t samples = 0;  // Exact, where the others keep rounding errors after `without`.
  };

  const cost_table* table_;
  std::vector<sum> runs_;
};

}  // namespace opcore::detail
