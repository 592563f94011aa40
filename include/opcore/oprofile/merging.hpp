#pragma once

#include <opcore/analysis/policies.hpp>

namespace opcore::oprofile {

/// OProfile's `--merge`: which of the separations that a recording asks for are not made.
struct merging {
  bool cpus = false;
  bool processes = false;  ///< And their threads.
  bool threads = false;
  bool libraries = false;  ///< Each image is then an application of its own, the kernel too.
  bool unit_masks = false;

  /// From the words cpu, tid, tgid, lib, unitmask and all.
  static merging parse(const std::vector<std::string>& words) {
    constexpr std::array<std::string_view, 7> axes{"cpu",     "tid",      "tgid", "lib",
                                                   "library", "unitmask", "all"};
    for (const std::string& each : words) detail::choose(each, axes, "something to merge");
    const auto has = [&](const char* axis) {
      return std::ranges::count(words, axis) + std::ranges::count(words, "all") != 0;
    };
    return {has("cpu"), has("tgid"), has("tid"), has("lib") || has("library"), has("unitmask")};
  }

  /// The policy that gives a recording its columns: `per_cpu`, `per_process` or `per_thread`.
  [[nodiscard]] detail::by_keys columns(const recording_info& info) const {
    detail::by_keys policy;
    if (info.separate_cpus && !cpus) policy.chosen.push_back(per_cpu.chosen);
    if (info.separate_threads && !processes) policy.chosen.push_back(per_process.first.chosen);
    if (info.separate_threads && !processes && !threads)
      policy.chosen.push_back(per_thread.second.chosen);
    return policy;
  }

  /// The policy that gives its rows their application: that of `per_kernel`, that of `per_library`,
  /// or each image by itself.
  [[nodiscard]] detail::by_owner applications(const recording_info& info) const {
    if (libraries) return {false, false};
    if (!info.separate_libraries) return {false, info.separate_kernel};
    return info.separate_kernel ? per_kernel.first : per_library.first;
  }
};

}  // namespace opcore::oprofile
