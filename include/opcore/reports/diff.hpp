#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/reports/differences.hpp>

namespace opcore {
namespace detail {
struct compared_runs;
}

/// All that a comparison found. docs/opdiff.md explains the statistics.
struct diff_report {
  event measured;
  std::array<std::vector<std::string>, 2> runs;  ///< The titles of the base's, and of the new ones.
  bool has_stacks = false;
  bool has_whole_names = false;  ///< The runs were loaded with `name_length::whole`.
  cost_difference whole;
  cost_difference shift;  ///< What the functions that moved together did. It has no amounts.
  std::vector<function_difference> functions;  ///< The largest changes first, then the costliest.
  std::vector<change_cause> causes;            ///< The largest first.
  std::vector<notice> warnings;
  std::optional<notice> caution;  ///< If the common shift may be only another sampling rate.
  std::shared_ptr<const detail::compared_runs> stacks;  ///< For flame graphs.

  /// What is slower by more than `percent`, in words: the program, and the functions that hold
  /// `least_share` percent of it, of which `causes` come first.
  [[nodiscard]] OPCORE_API std::vector<std::string> regressions(double percent,
                                                                double least_share = 2) const;
};

enum class diff_side : std::uint8_t { base, changed };

/// Compares runs of a program, and tells change from noise. A run's dataset may be dropped as soon
/// as it has been added, so only one need be in memory.
///
///     diff_runs runs;
///     runs.add(diff_side::base, load(open("old.opcore"), symbolizer{}), "old");
///     runs.add(diff_side::changed, load(open("new.opcore"), symbolizer{}), "new");
///     const bool is_slower = !runs.compare().regressions(5).empty();
class diff_runs {
 public:
  OPCORE_API diff_runs();

  /// Add all runs of the base first. `title` names the run in messages.
  OPCORE_API void add(diff_side side, const dataset& run, const std::string& title);
  /// Afterwards no runs are left. Throws if a side has none, or the runs share no event.
  OPCORE_API diff_report compare();

 private:
  std::shared_ptr<detail::compared_runs> runs_;
};

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/reports/detail/diff/diff_impl.hpp>
#endif
