#pragma once

#include <fmt/format.h>

#include <opcore/analysis/detail/coverage.hpp>

// Warnings about CPU time that was used and not sampled.
namespace opcore::detail {

/// The events' own count misses programs that the kernel would not let them follow.
inline std::uint64_t used_cpu_time(const catalog& catalog) {
  return std::max(catalog.counted(counter::cpu_time),
                  catalog.counted(counter::user_time) + catalog.counted(counter::kernel_time));
}

/// Shares of the CPU time, from 0 to 1.
struct missed_time {
  double in_kernel = 0;
  double too_short = 0;
  double otherwise = 0;

  /// From the rows that `operf` has made for it.
  static missed_time as_charged(const tally& sampled,
                                const std::map<unsampled_cause, tally>& rows) {
    tally whole = sampled;
    for (const auto& each : rows) whole += each.second;
    const auto share = [&](unsampled_cause cause) {
      return rows.contains(cause) ? rows.at(cause).percent_of(whole) / 100 : 0;
    };
    return {share(unsampled_cause::kernel), share(unsampled_cause::too_short),
            share(unsampled_cause::not_followed)};
  }

  /// For a recording without such rows, from the CPU time that the kernel counted.
  static missed_time as_counted(const catalog& catalog, const event& timer, const tally& sampled) {
    const auto used = static_cast<double>(std::max<std::uint64_t>(used_cpu_time(catalog), 1));
    const auto kernel = catalog.counted(counter::kernel_time);
    const double in_kernel =
        timer.samples_kernel ? 0
                             : percent(kernel, kernel + catalog.counted(counter::user_time)) / 100;
    const double period = timer.is_clock() ? static_cast<double>(timer.period)
                                           : 1e9 / static_cast<double>(timer.frequency);
    const auto share = [&](std::uint64_t periods) {
      return period * static_cast<double>(periods) / used;
    };
    const double missed =
        1 - in_kernel - share(sampled.samples + catalog.counted(counter::lost_samples));
    if (share(catalog.counted(counter::threads_started)) > missed / 2)
      return {in_kernel, missed, 0};
    return {in_kernel, 0, missed};
  }
};

inline void warn_of(const missed_time& missed, const catalog& catalog, const event& timer,
                    std::vector<notice>& out) {
  const auto is_noticeable = [&](double share) {
    // The split of user and kernel time is in ticks of 10 ms.
    return share > 0.15 && share * static_cast<double>(used_cpu_time(catalog)) > 30e6;
  };
  if (is_noticeable(missed.in_kernel))
    out.push_back(
        {fmt::format("{:.0f}% of the CPU time was spent in the kernel, which was not sampled",
                     100 * missed.in_kernel),
         timer.samples_kernel
             ? "No event sees the end of an exit, or the middle of a context switch."
             : "Record as root, or allow it: sudo sysctl kernel.perf_event_paranoid=1"});
  if (is_noticeable(missed.too_short))
    out.push_back(
        {fmt::format("{:.0f}% of the CPU time was never sampled: {} threads or processes "
                     "were started, and each leaves a period unfinished on every CPU that "
                     "it visits",
                     100 * missed.too_short, catalog.counted(counter::threads_started)),
         "Sample faster, as with operf -F 10000."});
  if (is_noticeable(missed.otherwise))
    out.push_back({fmt::format("{:.0f}% of the CPU time was never sampled", 100 * missed.otherwise),
                   "A set-user-ID program, such as sudo, is sampled only if operf runs as root. "
                   "A busy hypervisor also takes time unseen."});
}

/// It goes by the first event that measures time.
inline void check_missed_time(const catalog& catalog, const recorded_totals& recorded,
                              std::vector<notice>& out) {
  for (std::size_t i = 0; i < catalog.event_count(); ++i) {
    const auto id = event_id(i);
    const event& timer = catalog[id];
    const tally sampled = recorded.sampled.contains(id) ? recorded.sampled.at(id) : tally{};
    if (recorded.unsampled.contains(id)) {
      const auto missed = missed_time::as_charged(sampled, recorded.unsampled.at(id));
      const double all = missed.in_kernel + missed.too_short + missed.otherwise;
      if (!timer.is_clock() && all >= 0.05)
        out.push_back({fmt::format("{:.0f}% of '{}' was not sampled, and is an estimate from the "
                                   "measured rate of the event",
                                   100 * all, timer.name),
                       "With operf -e cpu-clock, the time that is not sampled is measured."});
      return warn_of(missed, catalog, timer, out);
    }
    if (timer.samples_user && timer.name != wall_clock_event &&
        (timer.is_clock() || (timer.name == "cycles" && timer.frequency != 0)))
      return warn_of(missed_time::as_counted(catalog, timer, sampled), catalog, timer, out);
  }
}

}  // namespace opcore::detail
