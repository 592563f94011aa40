#pragma once

#include <fmt/format.h>

#include <opcore/analysis/detail/coverage.hpp>
#include <opcore/analysis/detail/missed_time.hpp>
#include <opcore/analysis/detail/names/image_warnings.hpp>
#include <set>

// The reasons for which an answer may be weak, each with a remedy.
namespace opcore::detail {

/// An image with a smaller share of the samples is not worth a warning.
inline constexpr double noticeable_percent = 1;

inline void check_sample_count(const catalog& catalog, const coverage& shown,
                               std::vector<notice>& out) {
  constexpr std::uint64_t enough = 200;
  constexpr double tolerated_error = 0.1;
  for (const auto& [id, sum] : shown.by_event) {
    if (const double error = sum.error(unseen_bytes(catalog));
        catalog[id].states_error && error > tolerated_error * static_cast<double>(sum.weight))
      out.push_back({fmt::format("too few samples: '{}' has {} bytes, and may be off by {:.0f}",
                                 catalog[id].name, sum.weight, error),
                     "A shorter operf --heap-interval gives more. opreport --group-by gives each "
                     "row's error."});
    const bool is_counted =
        catalog[id].stacks == stack_method::unwound ||
        (catalog.info.format == "pprof" && !catalog[id].name.ends_with("samples"));
    const bool has_every_event = catalog[id].period == 1 && !catalog[id].is_clock() && is_counted;
    if (sum.samples >= enough || has_every_event || !counts_samples(catalog[id])) continue;
    const interval half = tally{0, sum.weight / 2}.confidence_in(sum);
    out.push_back(
        {fmt::format(
             "too few samples: the event '{}' has {}, so a share may be off by {:.0f} points",
             catalog[id].name, sum.samples, (half.high - half.low) / 2),
         "Record a longer run, or sample faster with operf -F. opreport --confidence gives each "
         "share's range."});
  }
}

inline const char* were(std::uint64_t count) { return count == 1 ? "was" : "were"; }

inline void check_losses(const catalog& catalog, std::uint64_t samples, std::vector<notice>& out) {
  const char* slower = "Sample more slowly (operf -F), or without stacks (operf --no-callgraph).";
  if (const auto lost = catalog.counted(counter::lost_samples))
    out.push_back({fmt::format("{} ({:.2f}%) {} lost, because the recorder could not keep up",
                               quantity(lost, "sample"), percent(lost, lost + samples), were(lost)),
                   slower});
  if (const auto lost = catalog.counted(counter::discarded_samples))
    out.push_back({fmt::format("OProfile lost {} ({:.2f}%) while recording",
                               quantity(lost, "sample"), percent(lost, lost + samples)),
                   "The session's samples/operf.log says why."});
  if (const auto shed = catalog.counted(counter::shed_stacks))
    out.push_back({fmt::format("{} {} cut short, because the recorder could not keep up",
                               quantity(shed, "stack"), were(shed)),
                   slower});
  if (const auto lost = catalog.counted(counter::lost_mappings))
    out.push_back({fmt::format("{} of mappings and threads {} lost, so some samples may "
                               "have no name or a wrong one",
                               quantity(lost, "record"), were(lost)),
                   "Record again on a quieter machine."});
  if (const auto lost = catalog.counted(counter::lost_switches))
    out.push_back(
        {fmt::format("{} context switches were lost, so some time is in the wrong state", lost),
         "Record again as root, which allows larger buffers."});
  if (const auto times = catalog.counted(counter::throttled))
    out.push_back(
        {fmt::format("the kernel throttled sampling {}, so busy stretches have too few samples",
                     quantity(times, "time")),
         "Sample more slowly, or raise kernel.perf_event_max_sample_rate."});
  if (const auto count = catalog.counted(counter::damaged_records))
    out.push_back({fmt::format("{} {} skipped", quantity(count, "damaged record"), were(count)),
                   "Copy or record the profile again."});
  if (const auto count = catalog.counted(counter::unknown_records))
    out.push_back(
        {fmt::format("{} of unknown types {} skipped", quantity(count, "record"), were(count)),
         "A newer opcore may know them."});
}

/// For `operf --wall` as root, where the kernel copies a stack at each context switch.
inline void check_switch_stacks(const catalog& catalog, std::vector<notice>& out) {
  constexpr std::uint64_t nanoseconds_each = 5'000;
  const char* remedy =
      "Without root, --wall takes only the stacks of longer waits, at no such cost.";
  const std::uint64_t lost = catalog.counted(counter::lost_switch_stacks);
  const std::uint64_t all = catalog.counted(counter::switch_stacks) + lost;
  if (percent(all * nanoseconds_each, catalog.counted(counter::wall_time)) >= 5)
    out.push_back(
        {fmt::format("taking the stack at each of {} context switches slowed the program", all),
         remedy});
  if (lost != 0)
    out.push_back(
        {fmt::format(
             "the stacks of {} context switches were lost; their time is counted, without a stack",
             lost),
         remedy});
}

/// For a report that has asked who ended waits.
inline void check_wakers(const catalog& catalog, std::vector<notice>& out) {
  const bool has_waits = catalog.counted(counter::wall_time) != 0 && catalog.event_count() != 0 &&
                         catalog[event_id{}].name == wall_clock_event;
  if (catalog.counted(counter::wake_ups) == 0)
    out.push_back({has_waits
                       ? "the wakers are [unknown], because the recorder was not allowed to "
                         "follow the scheduler, which takes root"
                       : "this profile has no wakers, which only a recording of operf --wall holds",
                   "Record with sudo operf --wall. In a container, that needs CAP_SYS_ADMIN."});
  if (const std::uint64_t lost = catalog.counted(counter::lost_wake_ups))
    out.push_back(
        {fmt::format("{} of wake-ups {} lost, so some wakers are [unknown] or [truncated]",
                     quantity(lost, "record"), were(lost)),
         "Record again on a quieter machine."});
}

/// Whether every probed call of the recording is in its counts.
inline bool has_exact_calls(const catalog& catalog) {
  return catalog.info.finished != 0 && catalog.counted(counter::lost_probe_hits) == 0 &&
         catalog.counted(counter::unguarded_forks) == 0 &&
         catalog.counted(counter::inlined_probes) == 0 &&
         catalog.counted(counter::damaged_records) == 0;
}

inline void check_probes(const catalog& catalog, std::vector<notice>& out) {
  const std::uint64_t lost = catalog.counted(counter::lost_probe_hits);
  const std::uint64_t hits = catalog.counted(counter::probe_hits) + lost;
  if (lost != 0)
    out.push_back(
        {fmt::format("{} probe hits ({:.2f}%) were lost, so counts of calls are lower bounds", lost,
                     percent(lost, hits)),
         "Probe functions that are called less often, or use a quieter machine."});
  if (const auto forks = catalog.counted(counter::unguarded_forks))
    out.push_back({fmt::format("the kernel may have dropped the probes of {} forked processes, so "
                               "counts of calls are lower bounds",
                               forks),
                   "Start the forking program directly, or record on Linux 6.12 or later."});
  const std::uint64_t used = used_cpu_time(catalog);
  const std::uint64_t cost = std::min(hits * probe_hit_cost, used);
  if (percent(cost, used) >= 10 && percent(cost, catalog.counted(counter::wall_time)) >= 1)
    out.push_back(
        {fmt::format("{} probe hits at about {} us each make roughly {:.0f}% of the CPU time, "
                     "which distorts the samples and the times of callers",
                     hits, probe_hit_cost / 1000, percent(cost, used)),
         "Probe functions that are called less often, or record once more without --probe."});
}

inline void check_idleness(const catalog& catalog, std::vector<notice>& out) {
  const std::uint64_t elapsed = catalog.counted(counter::wall_time);
  const std::uint64_t used = used_cpu_time(catalog);
  const bool is_measured = catalog.counters.contains(counter::queued_time);
  if (!is_measured || elapsed < 500'000'000 || catalog[event_id{}].name == wall_clock_event ||
      catalog[event_id{}].unit == weight_unit::bytes ||
      4 * (used + catalog.counted(counter::queued_time)) > elapsed)
    return;
  out.push_back({fmt::format("the program was on a CPU for only {:.0f}% of the {:.1f} s, and this "
                             "profile does not show the rest",
                             percent(used, elapsed), static_cast<double>(elapsed) / 1e9),
                 "operf --wall shows what it was waiting for."});
}

inline void check_names(const catalog& catalog, const coverage& shown, symbol_files* files,
                        std::vector<notice>& out) {
  // A process's generated code and each build of a file are images of their own.
  std::map<std::string, std::map<image_id, std::uint64_t>> by_label;
  for (const auto& [id, count] : shown.unnamed) by_label[catalog[id].label()][id] = count;
  std::multimap<std::uint64_t, image_id, std::greater<>> worst;
  for (const auto& [label, images] : by_label) {
    std::uint64_t count = 0;
    for (const auto& each : images) count += each.second;
    if (percent(count, shown.entries) >= noticeable_percent)
      worst.emplace(count, std::ranges::max_element(images, {}, [](const auto& each) {
                             return each.second;
                           })->first);
  }
  image_warnings merged;
  for (const auto& [count, id] : worst)
    merged.add(catalog[id].label(), count,
               files != nullptr ? files->explain_missing_names(catalog[id])
                                : notice{"the symbol table has none for them"});
  merged.write_to(out, [&](std::uint64_t count, const std::string& images) {
    return fmt::format("missing symbols: {:.1f}% of the samples are in {} without a name",
                       percent(count, shown.entries), images);
  });
}

/// For a report that wanted source lines.
inline void check_lines(const catalog& catalog, const coverage& shown, symbol_files& files,
                        std::vector<notice>& out) {
  image_warnings merged;
  for (const auto& [id, count] : shown.named)
    if (const auto why = percent(count, shown.entries) >= noticeable_percent
                             ? files.explain_missing_lines(catalog[id])
                             : std::nullopt)
      merged.add(catalog[id].label(), count, *why);
  merged.write_to(out, [](std::uint64_t /*count*/, const std::string& images) {
    return "no source lines or inlined frames for " + images;
  });
}

/// Says how many stacks are whole, which is worth knowing even when all are.
inline notice describe_stacks(const catalog& catalog, const coverage& shown) {
  if (!catalog.arcs.empty())
    return {
        "OProfile stores arcs, not whole stacks. -c shows them as stored, so recursion counts once "
        "a frame; other reports see only the running function",
        "Record with opcore's operf for whole stacks."};
  if (shown.with_stacks == 0)
    return {"this profile has no call stacks", "Record it with operf, without --no-callgraph."};
  // Rounded down, so that 100.0% means all.
  notice summary{
      fmt::format("{:.1f}% of the stacks are complete ({} of {})",
                  std::floor(10 * percent(shown.complete_stacks(), shown.with_stacks)) / 10,
                  shown.complete_stacks(), shown.with_stacks)};
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : shown.truncated)
    if (count != 0) reasons.push_back(fmt::format("{} ({})", describe(reason), count));
  if (!reasons.empty())
    summary.text += "; the others are marked [truncated]: " + join(reasons, ", ");
  if (shown.has_generated_code && shown.truncated.contains(stack_end::no_rule) &&
      percent(shown.truncated.at(stack_end::no_rule), shown.with_stacks) >= 5)
    summary.remedy =
        "Generated code needs frame pointers, or even its unmarked stacks may skip callers. Java "
        "needs none if operf records it without --no-runtimes.";
  if (shown.truncated.contains(stack_end::no_image))
    summary.remedy = catalog.counted(counter::probe_hits) != 0
                         ? "A stack that is sampled inside a probe ends at [probed instruction], "
                           "which no binary has. Record without --probe for whole stacks."
                         : "Point --root or --image-path at the recorded binaries.";
  for (const auto& each : shown.by_event) {
    if (catalog[each.first].stacks == stack_method::frame_pointers)
      summary.remedy =
          "They follow frame pointers, so the caller of a function without one is missing. operf "
          "records whole stacks.";
    if (catalog[each.first].stacks == stack_method::imported)
      summary.remedy = "Another tool made them, and may have cut some without a mark.";
  }
  return summary;
}

/// Everything that weakens an answer made of `shown`, out of the `recorded` samples.
inline std::vector<notice> weaknesses(const catalog& catalog, const recorded_totals& recorded,
                                      const coverage& shown, symbol_files* files) {
  std::vector<notice> found = catalog.warnings;
  std::uint64_t samples = 0;
  bool has_weights = false;
  for (const auto& [id, sum] : recorded.sampled) {
    samples += sum.samples;
    has_weights = has_weights || !catalog[id].is_sampled;
  }
  if (samples == 0 && catalog.event_count() != 0 && catalog[event_id{}].states_error) {
    found.push_back({"no allocation was sampled",
                     "operf --heap-interval 1 records every call of malloc. Memory that a program "
                     "maps itself shows with operf -e page-faults:1."});
  } else if (samples == 0 && !has_weights) {
    found.push_back({recorded.unsampled.empty()
                         ? "the profile has no samples"
                         : "the profile has no samples, only time that was not sampled",
                     "Record a run that uses more CPU time, or sample faster with operf -F."});
  } else if (shown.entries == 0 &&
             (shown.by_event.empty() || !catalog[shown.by_event.begin()->first].states_error)) {
    found.push_back({has_weights
                         ? "nothing passes the filters"
                         : fmt::format("none of the {} samples passes the filters", samples),
                     "opreport --group-by KEY lists the values that a key has."});
  }
  check_sample_count(catalog, shown, found);
  check_losses(catalog, samples, found);
  check_switch_stacks(catalog, found);
  check_probes(catalog, found);
  check_missed_time(catalog, recorded, found);
  if (catalog.event_count() != 0) check_idleness(catalog, found);
  check_names(catalog, shown, files, found);
  return found;
}

}  // namespace opcore::detail
