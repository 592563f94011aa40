#pragma once

#include <opcore/formats/detail/thread_tracks.hpp>

namespace opcore::detail {

/// Writes speedscope's JSON: a sampled profile for each event and thread, sized by weight.
class speedscope_writer {
 public:
  speedscope_writer(text_sink& out, resolver& names)
      : out_{out}, names_{names}, frames_(names.names().frame_count()) {}

  /// Call once.
  void write(std::span<const sample_view> samples) {
    out_.print(R"({{"$schema":"https://www.speedscope.app/file-format-schema.json",)"
               R"("exporter":"opcore","name":{},"activeProfileIndex":0,"profiles":[)",
               json_string(profile_title(names_.names())));
    const auto events = exported_events(samples);
    std::string_view before = "\n";
    for (const exported_event& event : events) {
      for (const thread_track& track : thread_tracks(samples, event.id)) {
        std::string title = exported_name(track.thread->comm);
        if (track.thread->tid >= 0) title += fmt::format(" (tid {})", track.thread->tid);
        if (events.size() > 1) title += ": " + event.title;
        out_.write(std::exchange(before, ",\n"));
        write_profile(title, event.unit, track);
      }
    }
    // speedscope cannot open a file without a profile.
    if (events.empty()) write_profile("no samples", weight_unit::count, {});
    out_.write("],\n\"shared\":{\"frames\":");
    write_json_array(out_, functions_.keys(), [&](function_id id) { return spelled(id); });
    out_.write("}}\n");
  }

 private:
  void write_profile(const std::string& title, weight_unit unit, const thread_track& track) {
    out_.print(
        R"({{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"samples":)",
        json_string(title), std::array{"none", "nanoseconds", "bytes"}[index(unit)], track.weight);
    // Stacks are spelled out in full, so a run of equal ones is written once.
    std::vector<std::uint64_t> weights;
    std::string last;
    out_.write("[");
    for (const sample_view* each : track.samples) {
      if (std::string stack = spelled(each->raw().stack); stack != last) {
        out_.write(weights.empty() ? "" : ",");
        out_.write(last = std::move(stack));
        weights.push_back(0);
      }
      weights.back() += each->amount().weight;
    }
    out_.write("],\"weights\":");
    write_json_array(out_, weights, [](std::uint64_t each) { return std::to_string(each); });
    out_.write("}");
  }

  std::string spelled(stack_id stack) {
    std::string text;
    for (const frame_id frame : frames_from_root(names_.names(), stack)) text += spelled(frame);
    text[0] = '[';
    return text += ']';
  }

  /// The numbers of a frame's functions from the outermost, each after a comma.
  const std::string& spelled(frame_id frame) {
    std::string& text = frames_[index(frame)];
    if (text.empty())
      for (const code_location& each : shown_locations(names_, frame))
        text.insert(0, fmt::format(",{}", functions_(each.function)));
    return text;
  }

  std::string spelled(function_id id) {
    const code_location origin = names_.origin_of(id);
    const bool has_source = origin.file != text_id::empty;
    // speedscope colours by file, for which the image is the next best thing.
    const text_id file = has_source ? origin.file : names_.label_of(names_[id].image);
    return fmt::format("\n{{\"name\":{},\"file\":{}{}}}",
                       json_string(exported_name(names_.name_of(id))), json_string(names_[file]),
                       origin.line != 0 ? fmt::format(",\"line\":{}", origin.line) : "");
  }

  text_sink& out_;
  resolver& names_;
  numbering<function_id> functions_;
  std::vector<std::string> frames_;
};

}  // namespace opcore::detail
