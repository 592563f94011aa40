#pragma once

#include <deque>
#include <opcore/analysis/detail/time_slices.hpp>
#include <opcore/formats/detail/firefox/tables.hpp>
#include <opcore/formats/detail/thread_tracks.hpp>
#include <opcore/formats/exports.hpp>

namespace opcore::detail::firefox {

/// Writes one event in the Firefox Profiler's processed format, version 57. The profiler upgrades
/// older versions as it loads them.
class writer {
 public:
  writer(text_sink& out, naming& names, exported_event event)
      : json_{&out}, names_{names}, event_{std::move(event)} {}

  /// Call once. `remarks` are shown with the profile's information.
  void write(const dataset& samples, std::span<const std::string> remarks) {
    has_times_ = std::ranges::any_of(samples, [](auto& each) { return each.raw().time != 0; });
    auto tracks = thread_tracks(samples, event_.id);
    // The profiler cannot open a file without a thread.
    if (tracks.empty()) tracks.push_back({&names_.catalog[task_id::unknown], 0, {}});
    json_
        .object([&] {
          json_.key("meta").object([&] { write_meta(remarks); });
          json_.line().key("threads").array(tracks, [&](const thread_track& each) {
            if (&each != tracks.data()) json_.line();
            json_.object([&] { write_thread(each); });
          });
          json_.line().key("libs").array(shared_.libraries.keys(),
                                         [&](image_id id) { write_library(id); });
          json_.line().key("shared").object([&] {
            json_.key("stringArray").values(shared_.strings.keys(), [&](text_id id) {
              return names_[id];
            });
          });
        })
        .take();
  }

 private:
  using sample_list = std::vector<const sample_view*>;

  static numeral milliseconds(std::uint64_t nanoseconds) {
    return {fmt::format("{}.{:06}", nanoseconds / 1'000'000, nanoseconds % 1'000'000)};
  }

  [[nodiscard]] bool is_clock() const { return event_.unit == weight_unit::nanoseconds; }
  [[nodiscard]] bool counts_samples() const {
    return event_.is_even && !event_.has_waits && event_.unit != weight_unit::bytes;
  }

  /// The usual time between samples, in nanoseconds.
  [[nodiscard]] std::uint64_t interval() const {
    constexpr std::uint64_t second = 1'000'000'000;
    if (event_.total.samples == 0) return second / 1000;
    const event& sampled = names_.catalog[event_.id];
    std::uint64_t found = sampled.frequency != 0 ? second / sampled.frequency : 0;
    if (is_clock() && sampled.period != 0) found = sampled.period;
    if (is_clock() && counts_samples()) found = event_.total.weight / event_.total.samples;
    return found != 0 ? found : second / 1000;
  }

  void write_meta(std::span<const std::string> remarks) {
    const recording_info& info = names_.catalog.info;
    json_.members("version", 31, "preprocessedProfileVersion", 57, "importedFrom", "opcore",
                  "product", profile_title(names_.catalog), "oscpu",
                  trim("Linux " + info.kernel_release + " " + info.machine), "CPUName", info.cpu,
                  "startTime", milliseconds(info.started), "interval", milliseconds(interval()),
                  "processType", 0, "stackwalk", 1, "symbolicated", true,
                  "symbolicationNotSupported", true);
    json_.key("markerSchema").values(std::array<int, 0>{});
    json_.members("usesOnlyOneStackType", true, "sourceCodeIsNotOnSearchfox", true,
                  "keepProfileThreadOrder", true);
    if (has_cpu_use())
      json_.key("sampleUnits").object_of("time", "ms", "eventDelay", "ms", "threadCPUDelta", "ns");
    constexpr std::array<std::pair<const char*, const char*>, 6> categories{
        {{"Other", "grey"},
         {"User", "yellow"},
         {"Kernel", "orange"},
         {"Generated", "green"},
         {"Blocked", "lightblue"},
         {"Runnable", "purple"}}};
    json_.key("categories").array(categories, [&](const auto& each) {
      json_.object([&] {
        json_.members("name", each.first, "color", each.second)
            .key("subcategories")
            .values(std::array{"Other"});
      });
    });
    std::vector<std::pair<const char*, std::string>> entries{
        {"Event", event_.title},
        {"Sized by", counts_samples() ? "samples" : "the sum of the samples' periods"}};
    for (const std::string& each : remarks) entries.emplace_back("Note", each);
    json_.key("extra").array(std::array{"opcore"}, [&](const char* section) {
      json_.object([&] {
        json_.members("label", section).key("entries").array(entries, [&](const auto& each) {
          json_.object_of("label", each.first, "format", "string", "value", each.second);
        });
      });
    });
  }

  /// Without it the timeline would draw a thread as busy between any two of its samples.
  [[nodiscard]] bool has_cpu_use() const { return is_clock() && has_times_; }

  void write_thread(const thread_track& track) {
    const task& thread = *track.thread;
    // A thread that was renamed has several tracks, and their ids must differ.
    const int earlier = tracks_of_[thread.tid]++;
    const std::string& app = names_[names_.images.label(thread.app)];
    json_.members("name", exported_name(thread.comm), "processName",
                  exported_name(thread.app == image_id::unknown ? std::string_view{thread.comm}
                                                                : base_name(app)),
                  "isMainThread", thread.pid == thread.tid && earlier == 0, "pid",
                  std::to_string(thread.pid));
    earlier == 0 ? json_.members("tid", thread.tid)
                 : json_.members("tid", fmt::format("{}.{}", thread.tid, earlier));
    json_.members("processType", "default", "processStartupTime", 0, "processShutdownTime", nullptr,
                  "registerTime", 0, "unregisterTime", nullptr);
    json_.key("pausedRanges").values(std::array<int, 0>{});
    stack_tables stacks{names_, shared_};
    std::deque<sample_view> parts;
    write_samples(sliced(track.samples, parts), stacks);
    write_waits(track.samples);
    stacks.write(json_);
  }

  /// The profiler takes a sample for a point in time. So that a range of time gets its part of a
  /// wait, waits are cut into slices, which are as short as keeps the file small.
  [[nodiscard]] time_slices slices_of_waits() const {
    constexpr std::uint64_t most_parts = 200'000;
    time_slices slices{.length = 1'000'000};
    while (event_.total.weight / slices.length > most_parts) slices.length *= 10;
    return slices;
  }

  /// `samples` in order of time, with each long wait replaced by parts that are kept in `parts`.
  sample_list sliced(const sample_list& samples, std::deque<sample_view>& parts) {
    const time_slices slices = slices_of_waits();
    sample_list all;
    for (const sample_view* each : samples) {
      const sample whole = summed(*each);
      if (slices.cuts(whole)) {
        slices.for_each_part(
            whole, [&](const sample& part) { all.push_back(&parts.emplace_back(part, names_)); });
      } else {
        all.push_back(each);
      }
    }
    if (!parts.empty())
      std::ranges::stable_sort(all, {}, [](const sample_view* each) { return each->raw().time; });
    return all;
  }

  void write_samples(const sample_list& samples, stack_tables& stacks) {
    const char* type = counts_samples()
                           ? "samples"
                           : std::array{"samples", "tracing-ms", "bytes"}[index(event_.unit)];
    const auto weight_of = [&](const sample_view* each) {
      const tally& sum = each->amount();
      if (!counts_samples() && is_clock()) return milliseconds(sum.weight);
      return numeral{std::to_string(counts_samples() ? sum.samples : sum.weight)};
    };
    json_.line().key("samples").object([&] {
      write_columns(
          json_.members("length", samples.size(), "weightType", type), samples, "stack",
          [&](auto* each) { return stacks.add(each->raw()); }, "time", start_of, "weight",
          weight_of);
      if (has_cpu_use())
        write_columns(json_, samples, "threadCPUDelta",
                      [](auto* each) { return is_wait(each) ? 0 : each->amount().weight; });
    });
  }

  static numeral start_of(const sample_view* taken) { return milliseconds(taken->raw().time); }

  static bool is_wait(const sample_view* taken) {
    return taken->raw().state != thread_state::running;
  }

  /// A sample is a point in the timeline, so a marker shows how long each wait lasted.
  void write_waits(sample_list samples) {
    std::erase_if(samples, [&](auto* each) { return !has_cpu_use() || !is_wait(each); });
    constexpr int interval_phase = 1;
    write_table(
        json_, "markers", samples, "name",
        [&](auto* each) {
          return shared_.strings.intern(names_.texts.intern(state_name(each->raw().state)));
        },
        "startTime", start_of, "endTime",
        [](auto* each) { return milliseconds(each->raw().time + each->amount().weight); },
        "category",
        [](auto* each) {
          return index(each->raw().state != thread_state::runnable ? category::blocked
                                                                   : category::runnable);
        },
        "phase", interval_phase, "data", nullptr);
  }

  void write_library(image_id id) {
    const std::string& path = names_[names_.images.label(id)];
    json_.object_of("name", base_name(path), "debugName", base_name(path), "path", path,
                    "debugPath", path, "codeId", names_.catalog[id].build_id, "breakpadId", "",
                    "arch", names_.catalog.info.machine);
  }

  json_writer json_;
  naming& names_;
  exported_event event_;
  bool has_times_ = false;
  shared_tables shared_;
  std::map<std::int32_t, int> tracks_of_;
};

}  // namespace opcore::detail::firefox

OPCORE_API std::vector<opcore::notice> opcore::write_firefox(const output& out,
                                                             const dataset& data) {
  const detail::first_event first{data, "firefox"};
  detail::firefox::writer{sink_of(out), detail::naming_of(data), first}.write(
      data, detail::remarks_on(data));
  sink_of(out).finish();
  return first.warnings;
}
