#pragma once

#include <opcore/reports/cost_change.hpp>
#include <optional>
#include <string>

namespace opcore {

/// How one cost differs between the two sides of a comparison.
struct cost_difference {
  verdict outcome = verdict::unsure;
  std::array<double, 2> mean{};  ///< The weight in an average run of the base, and of the new side.
  std::array<double, 2> samples{};  ///< In all runs of each side.
  double share = 0;                 ///< Percent of the program, on the side where it is larger.
  /// What the verdict is on; nothing if there were too few samples.
  std::optional<cost_change> change{};
  bool is_relative = false;  ///< The common shift has been taken out of `change`.

  /// By how much the average run grew. It is infinite if the base has no samples.
  [[nodiscard]] double percent() const {
    return mean[0] > 0 ? 100 * (mean[1] / mean[0] - 1) : HUGE_VAL;
  }
  [[nodiscard]] double all_samples() const { return samples[0] + samples[1]; }
};

struct function_difference {
  std::string name;
  std::string image;
  cost_difference self;
  cost_difference inclusive;  ///< With its callees, if the report `has_stacks`.
  std::size_t number = 0;     ///< Functions are numbered as they are met, callees first.
  std::string short_name{};
};

/// One of the user's own functions that explains a change, with the library and kernel time that it
/// causes.
struct change_cause {
  std::size_t function = 0;  ///< A position in `diff_report::functions`.
  double change = 0;         ///< In the weight of an average run.
  /// The function in which most of that change was spent, if it is another.
  std::optional<std::size_t> mostly_in{};
  /// The user's function that most of the change is in, if that was inlined into `function`.
  std::string inlined{};
};

}  // namespace opcore
