#pragma once

#include <opcore/analysis/detail/weighted_counts.hpp>
#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/formats/detail/text_sink.hpp>

// What the exports share: how they name and measure things.
namespace opcore::detail {

/// A name as one line of valid UTF-8, and never empty.
inline std::string exported_name(std::string_view name) {
  return trim(name).empty() ? "[unknown]" : printable(trim(name));
}

/// `printable` text as a JSON string. Exports are too large to build as a tree of JSON values.
inline std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted += '"';
}

/// `[a,b]`, from the JSON that `spell` gives for each item.
template <class Items, class Spell>
void write_json_array(text_sink& out, const Items& items, Spell spell) {
  std::string_view before;
  out.write("[");
  for (const auto& each : items) {
    out.write(std::exchange(before, ","));
    out.write(spell(each));
  }
  out.write("]");
}

/// Gives keys the numbers from 0, in the order in which they are met.
template <class Key>
class numbering {
 public:
  std::size_t operator()(const Key& key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
    if (is_new) keys_.push_back(key);
    return entry->second;
  }

  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }

 private:
  std::map<Key, std::size_t> numbers_;
  std::vector<Key> keys_;
};

/// A frame's functions and lines, innermost first. Without inlines that is only its holder.
inline std::span<const code_location> shown_locations(resolver& names, frame_id frame) {
  const auto all = names.locations_of(frame);
  return names.innermost(frame) == all.back().function ? all.last(1) : all;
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
inline std::vector<exported_event> exported_events(std::span<const sample_view> samples) {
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

/// The word that `--group-by state` uses.
inline const char* state_name(thread_state state) { return state_names.at(index(state)); }

}  // namespace opcore::detail
