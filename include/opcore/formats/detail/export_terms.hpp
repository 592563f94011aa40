#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/analysis/detail/weighted_counts.hpp>
#include <opcore/base/interner.hpp>
#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/formats/detail/text_sink.hpp>

// What the exports share: how they name and measure things.
namespace opcore::detail {

/// A name as one line of valid UTF-8, and never empty.
inline std::string exported_name(std::string_view name) {
  return trim(name).empty() ? "[unknown]" : printable(trim(name));
}

/// A stack's frames from the outermost. An empty stack has the one frame that tables charge it to.
inline std::vector<frame_id> frames_from_root(const catalog& catalog, stack_id stack) {
  std::vector<frame_id> frames{catalog.leaf(stack)};
  while ((stack = catalog.caller(stack)) != stack_id::empty) frames.push_back(catalog.leaf(stack));
  std::ranges::reverse(frames);
  return frames;
}

/// An event that has samples.
struct exported_event {
  event_id id{};
  std::string title{};  ///< Its name, with a number if an earlier event has the same.
  weight_unit unit{};
  tally total{};
  bool is_even = true;  ///< All samples have one weight, so counting them gives true shares.
  bool has_waits = false;

  /// As in folded stacks, whose weights say nothing more.
  [[nodiscard]] bool is_plain_count() const {
    return title == "samples" && is_even && total.weight == total.samples;
  }
};

/// The events of `samples`, in the order of their ids.
inline std::vector<exported_event> exported_events(const dataset& samples) {
  naming::require(naming_of(samples).kept.stacks, "stacks");
  std::map<event_id, exported_event> found;
  std::map<event_id, weighted_counts> periods;
  for (const sample_view& each : samples) {
    const auto [entry, is_new] = found.try_emplace(each.raw().event);
    exported_event& sum = entry->second;
    if (is_new) sum = {entry->first, exported_name(each.event().name), each.event().unit};
    sum.total += each.amount();
    periods[entry->first].add(each);
    sum.has_waits = sum.has_waits || each.raw().state != thread_state::running;
  }
  std::vector<exported_event> events;
  std::map<std::string, int> uses;
  for (auto& [id, each] : found) {
    if (const int use = ++uses[each.title]; use > 1) each.title += fmt::format("#{}", use);
    each.is_even = periods[id].has_equal_periods();
    events.push_back(std::move(each));
  }
  return events;
}

/// For a format that holds one event. Without samples it has no title.
struct first_event : exported_event {
  std::vector<notice> warnings;

  first_event(const dataset& data, std::string_view format) {
    const auto events = exported_events(data);
    if (!events.empty()) static_cast<exported_event&>(*this) = events[0];
    if (events.size() > 1)
      warnings.push_back(
          {fmt::format("the {} format holds one event, so only {} was written", format, title),
           "Choose another with --where event=NAME."});
  }
};

/// How far to trust the profile, for the formats that can carry it to whoever opens the file.
inline std::vector<std::string> remarks_on(const dataset& data) {
  std::vector<std::string> remarks;
  if (const auto stacks = data.stack_summary()) remarks.push_back(stacks->text);
  for (const notice& each : warnings_of(data, false)) remarks.push_back(each.text);
  return remarks;
}

/// The word that `--group-by state` uses.
inline const char* state_name(thread_state state) { return state_names.at(index(state)); }

}  // namespace opcore::detail
