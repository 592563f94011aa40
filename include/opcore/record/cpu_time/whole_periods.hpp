#pragma once

#include <opcore/model/catalog.hpp>

namespace opcore::detail {

/// Gathers samples of parts of a period into groups of exactly one. Each thread keeps its own
/// weight, and the samples of a program still have weights in proportion to their count, as true
/// ones do.
class whole_periods {
 public:
  explicit whole_periods(std::uint64_t period) : period_{period} {}

  /// Calls `emit(sample)` for the members of each group that is full. One of them has the count 1.
  template <class Emit>
  void add(const catalog& catalog, sample part, Emit emit) {
    group& open = groups_[{catalog[part.task].app, catalog[part.task].comm, part.stack}];
    for (std::uint64_t rest = part.weight; rest != 0; rest -= part.weight) {
      part.weight = std::min(rest, period_ - open.weight);
      open.members.push_back(part);
      open.weight += part.weight;
      if (open.weight == period_) release(open, emit);
    }
  }

  /// Fills up or drops each group that is left, so that the rounding errors cancel.
  template <class Emit>
  void finish(Emit emit) {
    std::uint64_t carried = period_ / 2;
    for (auto& [key, open] : groups_) {
      carried += open.weight;
      if (carried < period_ || open.members.empty()) continue;
      carried -= period_;
      open.members.back().weight += period_ - open.weight;
      release(open, emit);
    }
    groups_.clear();
  }

 private:
  struct group {
    std::vector<sample> members;
    std::uint64_t weight = 0;
  };

  template <class Emit>
  static void release(group& full, Emit emit) {
    for (sample& each : full.members) each.count = 0;
    std::ranges::max_element(full.members, {}, &sample::weight)->count = 1;
    std::ranges::for_each(full.members, emit);
    full.members.clear();
    full.weight = 0;
  }

  std::uint64_t period_;
  std::map<std::tuple<image_id, std::string, stack_id>, group> groups_;
};

}  // namespace opcore::detail
