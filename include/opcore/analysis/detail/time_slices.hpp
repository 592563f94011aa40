#pragma once

#include <algorithm>
#include <opcore/base/error.hpp>
#include <opcore/base/limits.hpp>
#include <opcore/model/sample.hpp>

namespace opcore::detail {

/// Cuts time into slices of equal length.
struct time_slices {
  std::uint64_t length = 0;  ///< Nanoseconds; 0 for no cuts.
  std::uint64_t phase = 0;   ///< How much of the first slice had passed at time 0.

  /// Whether `taken` lasts beyond the slice in which it starts.
  [[nodiscard]] bool cuts(const sample& taken) const {
    return taken.lasts && length != 0 && taken.weight > rest_of_slice(taken.time);
  }

  /// Visits a part of `taken` for each slice that it spans. Their counts and weights add up to its.
  template <class Visit>
  void for_each_part(const sample& taken, Visit visit) const {
    if (!cuts(taken)) return visit(taken);
    check_part_count(taken.weight / length);
    sample part = taken;
    std::uint64_t counted = 0;
    for (std::uint64_t done = 0; done < taken.weight; part.time += part.weight) {
      part.weight = std::min(taken.weight - done, rest_of_slice(part.time));
      done += part.weight;
      const double share = static_cast<double>(done) / static_cast<double>(taken.weight);
      const auto due = static_cast<std::uint64_t>(share * static_cast<double>(taken.count));
      part.count = (done == taken.weight ? taken.count : std::min(due, taken.count)) - counted;
      counted += part.count;
      visit(part);
    }
  }

  static void check_part_count(std::uint64_t count) {
    if (count > limit::parts_of_waits)
      throw error{"slices of time this short cut the waits into more than 10 million parts", "",
                  "Give the key 'time' a longer interval."};
  }

 private:
  [[nodiscard]] std::uint64_t rest_of_slice(std::uint64_t time) const {
    return length - (time + phase) % length;
  }
};

}  // namespace opcore::detail
