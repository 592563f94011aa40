#pragma once

#include <map>
#include <opcore/analysis/tally.hpp>
#include <opcore/base/text.hpp>
#include <opcore/model/sample.hpp>
#include <opcore/reports/detail/diff/stable_names.hpp>
#include <span>

namespace opcore::detail {

/// A bit for each side that has a thread of some name.
using comm_sides = unsigned;

/// What tells the sums of a run apart.
struct run_place {
  event_id event;
  cpu_mode mode;
  std::uint32_t stack;
  bool has_lost_callers;
  const comm_sides* comm;  ///< Set if the stack begins with its thread's name.

  friend auto operator<=>(const run_place&, const run_place&) = default;
};

/// One recording of a comparison.
struct compared_run {
  std::string title;
  std::size_t side = 0;
  std::map<event_id, event> events{};  // Only one once they are aligned.
  std::map<run_place, tally> sums{};
  /// The weights of a stack, by the user's innermost function if that is inlined.
  std::map<std::pair<event_id, std::uint32_t>, std::map<std::string, std::uint64_t>> inlined{};

  [[nodiscard]] const event& measured() const { return events.begin()->second; }
  [[nodiscard]] std::optional<event_id> find(const std::string& measure) const {
    for (const auto& [id, each] : events)
      if (measure_of(each) == measure) return id;
    return std::nullopt;
  }
  [[nodiscard]] std::string describe() const {
    std::vector<std::string> names;
    for (const auto& each : events) names.push_back(each.second.name);
    return title + " has " + join(names, " and ");
  }
};

inline bool all_state_errors(std::span<const compared_run> runs) {
  return std::ranges::all_of(runs, [](const auto& each) { return each.measured().states_error; });
}

}  // namespace opcore::detail
