#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <opcore/record/wall/stretch.hpp>
#include <utility>
#include <vector>

namespace opcore::detail {

/// Estimates the stacks of one thread's waits that ended before a stack could be read.
///
/// A poll catches waits of one length with equal chance, so those that it caught are a fair sample
/// of those that it missed. Each missed wait keeps its own time, and takes the stack of the caught
/// wait that is most like it in length and nearest in time.
class short_waits {
 public:
  /// Nanoseconds. A longer wait is too likely to be the only one of its kind.
  static constexpr std::uint64_t longest = 100'000'000;

  /// Takes blocked stretches in order of time, and holds back those that need a stack.
  void add(const stretch& wait, const stretch_sink& pass_on) {
    constexpr std::size_t most_held = 65536;
    const bool is_short = !wait.is_continued && wait.time_asleep() <= longest;
    if (is_short && wait.stack) caught_[class_of(wait)].push_back({wait.start, *wait.stack});
    if (!is_short || wait.stack) return pass_on(wait);
    missed_.push_back(wait);
    if (missed_.size() == most_held) release(~std::uint64_t{0}, pass_on);
  }

  /// Passes on the waits that can be given a stack, and all others that ended before `time`.
  void release(std::uint64_t time, const stretch_sink& pass_on) {
    for (stretch& each : std::exchange(missed_, {})) {
      each.stack = likeliest_stack(each);
      each.is_estimate = each.stack.has_value();
      if (each.stack || each.end() < time) {
        pass_on(each);
      } else {
        missed_.push_back(each);
      }
    }
    // Of each class, only the latest can be the nearest to a wait that is still to come.
    for (auto& [size, waits] : caught_) waits.erase(waits.begin(), waits.end() - 1);
  }

 private:
  static constexpr int classes_a_doubling = 4;

  struct caught_wait {
    std::uint64_t start = 0;
    stack_id stack{};
  };

  static int class_of(const stretch& wait) {
    return static_cast<int>(classes_a_doubling *
                            std::log2(static_cast<double>(wait.time_asleep() + 1)));
  }

  /// Nothing if all caught waits are over 16 times as long or as short.
  [[nodiscard]] std::optional<stack_id> likeliest_stack(const stretch& missed) const {
    constexpr int farthest_class = 4 * classes_a_doubling;
    // A wait that lies this many nanoseconds away is as unlike as one of the next class.
    constexpr double time_for_a_class = 100e6;
    const int own_class = class_of(missed);
    std::optional<stack_id> best;
    double least_distance = HUGE_VAL;
    for (auto next = caught_.lower_bound(own_class - farthest_class);
         next != caught_.end() && next->first <= own_class + farthest_class; ++next) {
      const auto consider = [&](const caught_wait& caught) {
        const auto [earlier, later] = std::minmax(caught.start, missed.start);
        const double distance =
            std::abs(next->first - own_class) +
            std::log2(1 + static_cast<double>(later - earlier) / time_for_a_class);
        if (distance >= least_distance) return;
        least_distance = distance;
        best = caught.stack;
      };
      const std::vector<caught_wait>& waits = next->second;
      const auto after = std::ranges::lower_bound(waits, missed.start, {}, &caught_wait::start);
      if (after != waits.begin()) consider(after[-1]);
      if (after != waits.end()) consider(*after);
    }
    return best;
  }

  std::map<int, std::vector<caught_wait>> caught_;  // By class of length. None is empty.
  std::vector<stretch> missed_;
};

}  // namespace opcore::detail
