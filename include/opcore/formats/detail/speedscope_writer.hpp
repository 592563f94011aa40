#pragma once

#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/formats/detail/thread_tracks.hpp>
#include <opcore/formats/exports.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// Writes speedscope's JSON: a sampled profile for each event and thread, sized by weight.
class speedscope_writer {
 public:
  speedscope_writer(text_sink& out, const dataset& data) : json_{&out}, names_{naming_of(data)} {
    std::vector<thread_profile> profiles;
    const auto events = exported_events(data);
    for (const exported_event& event : events) {
      for (thread_track& track : thread_tracks(data, event.id)) {
        std::string title = exported_name(track.thread->comm);
        if (track.thread->tid >= 0) title += fmt::format(" (tid {})", track.thread->tid);
        if (events.size() > 1) title += ": " + event.title;
        profiles.push_back({title, event.unit, std::move(track)});
      }
    }
    // speedscope cannot open a file without a profile.
    if (events.empty()) profiles.push_back({"no samples"});
    json_
        .object([&] {
          json_.members("$schema", "https://www.speedscope.app/file-format-schema.json", "exporter",
                        "opcore", "name", profile_title(data.catalog()), "activeProfileIndex", 0);
          json_.key("profiles").array(profiles, [&](const thread_profile& each) {
            if (!events.empty()) json_.line();
            json_.object([&] { write_profile(each); });
          });
          json_.line().key("shared").object([&] {
            json_.key("frames").array(functions_.keys(), [&](function_id id) {
              write_function({id, names_});
            });
          });
        })
        .take();
  }

 private:
  struct thread_profile {
    std::string title;
    weight_unit unit{};
    thread_track track{};
  };

  void write_profile(const thread_profile& shown) {
    json_.members("type", "sampled", "name", shown.title, "unit",
                  std::array{"none", "nanoseconds", "bytes"}[index(shown.unit)], "startValue", 0,
                  "endValue", shown.track.weight);
    // Stacks are spelled out in full, so a run of equal ones is written once.
    std::vector<std::pair<std::uint32_t, std::uint64_t>> runs;
    for (const sample_view* each : shown.track.samples) {
      const std::uint32_t end = stacks_.nonempty_node_of(
          names_, each->raw().stack, 0, [&](function_id id) { return functions_.intern(id); });
      if (runs.empty() || runs.back().first != end) runs.emplace_back(end, 0);
      runs.back().second += each->amount().weight;
    }
    json_.key("samples").array(runs,
                               [&](const auto& run) { json_.values(stacks_.path_to(run.first)); });
    json_.key("weights").values(runs, [](const auto& run) { return run.second; });
  }

  void write_function(const function_view& shown) {
    json_.line().object([&] {
      // speedscope colours by file, for which the image is the next best thing.
      json_.members("name", exported_name(names_.name_in_data(id_of(shown))), "file",
                    shown.file().empty() ? shown.image().label() : shown.file());
      if (shown.line() != 0) json_.members("line", shown.line());
    });
  }

  json_writer json_;
  naming& names_;
  interner<function_id> functions_;
  function_tree<std::uint32_t> stacks_;
};

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::write_speedscope(const output& out,
                                                                const dataset& data) {
  const detail::speedscope_writer writer{sink_of(out), data};
  sink_of(out).finish();
  return {};
}
