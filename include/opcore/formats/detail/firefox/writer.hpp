#pragma once

#include <deque>
#include <opcore/analysis/detail/time_slices.hpp>
#include <opcore/formats/detail/firefox/tables.hpp>
#include <opcore/formats/detail/thread_tracks.hpp>

namespace opcore::detail::firefox {

/// Writes one event in the Firefox Profiler's processed format, version 57. The profiler upgrades
/// older versions as it loads them.
class writer {
 public:
  writer(text_sink& out, resolver& names, exported_event event)
      : out_{out}, names_{names}, event_{std::move(event)} {}

  /// Call once. `remarks` are shown with the profile's information.
  void write(std::span<const sample_view> samples, std::span<const std::string> remarks) {
    has_times_ = std::ranges::any_of(samples, [](auto& each) { return each.raw().time != 0; });
    auto tracks = thread_tracks(samples, event_.id);
    // The profiler cannot open a file without a thread.
    if (tracks.empty()) tracks.push_back({&names_.names()[task_id::unknown], 0, {}});
    write_meta(remarks);
    out_.write(",\n\"threads\":");
    std::string_view before = "[";
    for (const thread_track& each : tracks) {
      out_.write(std::exchange(before, ",\n"));
      write_thread(each);
    }
    out_.write("],\n\"libs\":");
    write_json_array(out_, shared_.libraries.keys(), [&](image_id id) { return library(id); });
    out_.write(",\n\"shared\":{\"stringArray\":");
    write_json_array(out_, shared_.strings.keys(),
                     [&](auto id) { return json_string(names_[id]); });
    out_.write("}}\n");
  }

 private:
  using sample_list = std::vector<const sample_view*>;

  static std::string milliseconds(std::uint64_t nanoseconds) {
    return fmt::format("{}.{:06}", nanoseconds / 1'000'000, nanoseconds % 1'000'000);
  }

  [[nodiscard]] bool is_clock() const { return event_.unit == weight_unit::nanoseconds; }
  [[nodiscard]] bool counts_samples() const {
    return event_.is_even && !event_.has_waits && event_.unit != weight_unit::bytes;
  }

  /// The usual time between samples, in nanoseconds.
  [[nodiscard]] std::uint64_t interval() const {
    constexpr std::uint64_t second = 1'000'000'000;
    if (event_.total.samples == 0) return second / 1000;
    const event& sampled = names_.names()[event_.id];
    std::uint64_t found = sampled.frequency != 0 ? second / sampled.frequency : 0;
    if (is_clock() && sampled.period != 0) found = sampled.period;
    if (is_clock() && counts_samples()) found = event_.total.weight / event_.total.samples;
    return found != 0 ? found : second / 1000;
  }

  void write_meta(std::span<const std::string> remarks) {
    const recording_info& info = names_.names().info;
    out_.print(
        R"({{"meta":{{"version":31,"preprocessedProfileVersion":57,"importedFrom":"opcore",)"
        R"("product":{},"oscpu":{},"CPUName":{},"startTime":{},"interval":{},"processType":0,)"
        R"("stackwalk":1,"symbolicated":true,"symbolicationNotSupported":true,"markerSchema":[],)"
        R"("usesOnlyOneStackType":true,"sourceCodeIsNotOnSearchfox":true,"keepProfileThreadOrder":true,)",
        json_string(profile_title(names_.names())),
        json_string(trim("Linux " + info.kernel_release + " " + info.machine)),
        json_string(info.cpu), milliseconds(info.started), milliseconds(interval()));
    if (has_cpu_use())
      out_.write(R"("sampleUnits":{"time":"ms","eventDelay":"ms","threadCPUDelta":"ns"},)");
    constexpr std::array<std::pair<const char*, const char*>, 6> categories{
        {{"Other", "grey"},
         {"User", "yellow"},
         {"Kernel", "orange"},
         {"Generated", "green"},
         {"Blocked", "lightblue"},
         {"Runnable", "purple"}}};
    out_.write("\"categories\":");
    write_json_array(out_, categories, [](const auto& each) {
      return fmt::format(R"({{"name":"{}","color":"{}","subcategories":["Other"]}})", each.first,
                         each.second);
    });
    std::vector<std::pair<const char*, std::string>> entries{
        {"Event", event_.title},
        {"Sized by", counts_samples() ? "samples" : "the sum of the samples' periods"}};
    for (const std::string& each : remarks) entries.emplace_back("Note", each);
    out_.write(R"(,"extra":[{"label":"opcore","entries":)");
    write_json_array(out_, entries, [](const auto& each) {
      return fmt::format(R"({{"label":"{}","format":"string","value":{}}})", each.first,
                         json_string(each.second));
    });
    out_.write("}]}");
  }

  /// Without it the timeline would draw a thread as busy between any two of its samples.
  [[nodiscard]] bool has_cpu_use() const { return is_clock() && has_times_; }

  void write_thread(const thread_track& track) {
    const task& thread = *track.thread;
    // A thread that was renamed has several tracks, and their ids must differ.
    const int earlier = tracks_of_[thread.tid]++;
    const std::string& app = names_[names_.label_of(thread.app)];
    out_.print(
        R"({{"name":{},"processName":{},"isMainThread":{},"pid":{},"tid":{},)"
        R"("processType":"default","processStartupTime":0,"processShutdownTime":null,)"
        R"("registerTime":0,"unregisterTime":null,"pausedRanges":[])",
        json_string(exported_name(thread.comm)),
        json_string(exported_name(thread.app == image_id::unknown ? std::string_view{thread.comm}
                                                                  : base_name(app))),
        thread.pid == thread.tid && earlier == 0, json_string(std::to_string(thread.pid)),
        earlier == 0 ? std::to_string(thread.tid) : fmt::format("\"{}.{}\"", thread.tid, earlier));
    stack_tables stacks{names_, shared_};
    std::deque<sample_view> parts;
    write_samples(sliced(track.samples, parts), stacks);
    write_waits(track.samples);
    stacks.write(out_);
    out_.write("}");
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
      sample whole = each->raw();
      whole.count = each->amount().samples;
      whole.weight = each->amount().weight;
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
    table_writer table{out_, "samples", samples};
    out_.print(R"(,"weightType":"{}")", type);
    table.column("stack", [&](auto* each) { return std::to_string(stacks.add(each->raw())); })
        .column("time", [](auto* each) { return milliseconds(each->raw().time); })
        .column("weight", [&](auto* each) {
          const tally& sum = each->amount();
          if (counts_samples()) return std::to_string(sum.samples);
          return is_clock() ? milliseconds(sum.weight) : std::to_string(sum.weight);
        });
    if (has_cpu_use())
      table.column("threadCPUDelta", [](auto* each) {
        return std::to_string(is_wait(each) ? 0 : each->amount().weight);
      });
    table.end();
  }

  static bool is_wait(const sample_view* taken) {
    return taken->raw().state != thread_state::running;
  }

  /// A sample is a point in the timeline, so a marker shows how long each wait lasted.
  void write_waits(sample_list samples) {
    std::erase_if(samples, [&](auto* each) { return !has_cpu_use() || !is_wait(each); });
    table_writer{out_, "markers", samples}
        .column(
            "name",
            [&](auto* each) {
              return std::to_string(shared_.strings(names_.intern(state_name(each->raw().state))));
            })
        .column("startTime", [](auto* each) { return milliseconds(each->raw().time); })
        .column("endTime",
                [](auto* each) { return milliseconds(each->raw().time + each->amount().weight); })
        .column("category",
                [](auto* each) {
                  const bool is_blocked = each->raw().state != thread_state::runnable;
                  return std::to_string(index(is_blocked ? category::blocked : category::runnable));
                })
        .same("phase", "1")  // An interval.
        .same("data", "null")
        .end();
  }

  std::string library(image_id id) {
    const std::string& path = names_[names_.label_of(id)];
    return fmt::format(R"({{"name":{0},"debugName":{0},"path":{1},"debugPath":{1},"codeId":{2},)"
                       R"("breakpadId":"","arch":{3}}})",
                       json_string(base_name(path)), json_string(path),
                       json_string(names_.names()[id].build_id),
                       json_string(names_.names().info.machine));
  }

  text_sink& out_;
  resolver& names_;
  exported_event event_;
  bool has_times_ = false;
  shared_tables shared_;
  std::map<std::int32_t, int> tracks_of_;
};

}  // namespace opcore::detail::firefox
