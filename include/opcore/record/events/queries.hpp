#pragma once

#include <opcore/record/events/sampling_plan.hpp>
#include <opcore/record/events/survey.hpp>

namespace opcore::detail {

/// Answers `ophelp`'s questions about single events.
class event_queries {
 public:
  /// Events are tried only if they are `for_this_machine`. With `ignores_count` they may be in
  /// `ocount`'s form, and no count is too low.
  event_queries(bool for_this_machine, bool ignores_count, pmu_directory pmus = pmu_directory{})
      : for_this_machine_{for_this_machine}, ignores_count_{ignores_count}, pmus_{pmus} {}

  /// What `operf` samples when it is not told, as a specification with a count.
  static std::string default_event(bool has_counters) {
    return has_counters ? "CPU_CLK_UNHALTED:100000:0:1:1"
                        : fmt::format("cpu-clock:{}:0:1:1", 1'000'000'000 / default_frequency);
  }

  /// The number of events in `list`. Throws if one of them cannot be used.
  std::size_t check(const std::string& list) {
    const event_use use = use_of(list);
    const auto events = event_parser{pmus_, use}.parse_list(list);
    for (const event_request& each : events) {
      const std::uint64_t minimum = minimum_of(each);
      if (!ignores_count_ && each.period != 0 && each.period < minimum)
        throw error{fmt::format("Count {} for event {} is below the minimum {}", each.period,
                                each.name, minimum),
                    "", "Raise the count, or leave it out to sample by frequency."};
      if (!for_this_machine_) keep(each.notes);
    }
    if (for_this_machine_)
      keep(use == event_use::counted ? counting_plan{{list}, false}.notes
                                     : sampling_plan{{.events = {list}, .stacks = false}}.notes);
    return events.size();
  }

  /// The vendor's number for the event where it is known, else the kernel's.
  std::uint64_t code(const std::string& text) {
    if (const vendor_event* known = vendor_event_in(text)) return known->code;
    const perf_event_attr attr = parse(text).encodings.front().attr;
    // The core's PMU says which of its events is behind a generic one.
    for (const generic_event& alias : generic_events()) {
      if (!for_this_machine_ || alias.type != attr.type || alias.config != attr.config) continue;
      if (perf_event_attr raw{};
          pmus_.has_event("cpu", alias.name) && pmus_.apply("cpu", alias.name, raw))
        return raw.config & 0xffU;
    }
    const generic_event* generic = generic_event_for(attr);
    return generic != nullptr ? generic->config : attr.config;
  }

  std::uint64_t default_unit_mask(const std::string& text) {
    if (const vendor_event* known = vendor_event_in(text)) return default_mask(known->masks);
    parse(text);
    return 0;
  }

  /// The value of the mask that `text` gives, by name or as a number.
  std::uint64_t mask_value(const std::string& text) {
    std::uint64_t value = parse(text).unit_mask;
    if (const vendor_event* known = vendor_event_in(text))
      for (const std::string_view field : split(text, ':'))
        for (const named_mask& each : known->masks)
          if (to_lower(each.name) == to_lower(field)) value |= each.value;
    return value;
  }

  std::vector<std::string> notes;

 private:
  static const vendor_event* vendor_event_in(std::string_view text) {
    return find_vendor_event(take_until(text, ':'));
  }

  [[nodiscard]] std::uint64_t minimum_of(const event_request& event) const {
    const bool is_replaced =
        event.may_use_clock && for_this_machine_ && !event_survey{}.has_counters();
    return is_replaced ? shortest_clock_period : minimum_count(event.encodings.front().attr);
  }

  [[nodiscard]] event_use use_of(const std::string& list) const {
    if (!ignores_count_) return event_use::sampled;
    try {
      static_cast<void>(event_parser{pmus_, event_use::counted}.parse_list(list));
      return event_use::counted;
    } catch (const error&) {
      return event_use::sampled;  // It may have a count all the same.
    }
  }

  event_request parse(const std::string& text) {
    event_request event = event_parser{pmus_, use_of(text)}.parse(text);
    keep(event.notes);
    return event;
  }

  void keep(const std::vector<std::string>& more) {
    notes.insert(notes.end(), more.begin(), more.end());
  }

  bool for_this_machine_;
  bool ignores_count_;
  pmu_directory pmus_;
};

}  // namespace opcore::detail
