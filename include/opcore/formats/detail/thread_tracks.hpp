#pragma once

#include <opcore/formats/detail/export_terms.hpp>

namespace opcore::detail {

/// The samples of one event in one thread, for as long as it kept its name, in order of time.
struct thread_track {
  const task* thread = nullptr;
  std::uint64_t weight = 0;
  std::vector<const sample_view*> samples;
};

/// Heaviest first.
inline std::vector<thread_track> thread_tracks(const dataset& samples, event_id event) {
  naming::require(naming_of(samples).kept.threads, "threads");
  interner<std::tuple<std::string_view, std::int32_t, std::int32_t, std::string_view>> threads;
  std::vector<thread_track> tracks;
  for (const sample_view& each : samples) {
    if (each.raw().event != event) continue;
    const task& thread = each.task();
    const std::size_t position = threads.intern({thread.host, thread.pid, thread.tid, thread.comm});
    tracks.resize(threads.size());
    tracks[position].thread = &thread;
    tracks[position].weight += each.amount().weight;
    tracks[position].samples.push_back(&each);
  }
  for (thread_track& each : tracks)
    std::sort(each.samples.begin(), each.samples.end(), [](const auto* a, const auto* b) {
      return a->raw().time != b->raw().time ? a->raw().time < b->raw().time : a < b;
    });
  std::sort(tracks.begin(), tracks.end(), [](const thread_track& a, const thread_track& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.samples[0] < b.samples[0];
  });
  return tracks;
}

/// What a viewer calls the whole profile.
inline std::string profile_title(const catalog& catalog) {
  return catalog.info.command.empty() ? "profile" : catalog.info.command;
}

}  // namespace opcore::detail
