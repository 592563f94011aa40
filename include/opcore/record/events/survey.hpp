#pragma once

#include <opcore/record/count/plan.hpp>

namespace opcore::detail {

/// The lowest COUNT that is worth sampling with.
inline std::uint64_t minimum_count(const perf_event_attr& attr) {
  // At 5 GHz this many cycles give the 100,000 samples a second above which the kernel throttles.
  constexpr std::uint64_t of_cycles = 50'000;
  constexpr std::uint64_t of_other_counters = 500;
  const generic_event* known = generic_event_for(attr);
  const std::string_view name = known != nullptr ? std::string_view{known->name} : "";
  if (name.ends_with("-clock")) return shortest_clock_period;
  if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT) return 1;
  return name == "cycles" || name == "ref-cycles" ? of_cycles : of_other_counters;
}

/// Lists the events that this machine offers to this user, by opening each one.
class event_survey {
 public:
  /// With the `cpu_type` of another machine nothing can be tried, so every known name is listed.
  explicit event_survey(std::string cpu_type = {}, const pmu_directory& pmus = pmu_directory{})
      : assumed_{std::move(cpu_type)}, pmus_{pmus}, parser_{pmus} {}

  [[nodiscard]] std::string cpu_type() const {
    if (const auto models = vendor_models(); !models.empty()) return models.front().desc;
    if (!assumed_.empty()) return assumed_;
    std::string name = host_names().machine;
    for_each_line(read_file("/proc/cpuinfo").value_or(""), [&](std::string_view line) {
      if (trim(take_until(line, ':')) == "model name") name = trim(line);
    });
    return name;
  }

  [[nodiscard]] bool has_counters() const { return offer("cycles", "").has_value(); }

  [[nodiscard]] event_listing list() const {
    const auto models = vendor_models();
    event_listing listing{
        cpu_type(),
        !assumed_.empty() ? "These names are known; none was tried on this machine."
        : has_counters()
            ? "The kernel accepted each of these events from this user."
            : "This machine has no hardware counters; the kernel accepted these events.",
        models.empty() ? 0U : static_cast<unsigned>(std::max(models.front().num_cntrs, 0))};
    const auto add = [&](std::optional<event_listing::entry> entry) {
      if (entry) listing.events.push_back(std::move(*entry));
    };
    for (const generic_event& each : generic_events()) add(offer(each.name, each.description));
    for (const legacy_event& each : legacy_events)
      if (find_vendor_event(each.name) == nullptr || !has_counters()) add(offer_legacy(each));
    for (const std::string& pmu : assumed_.empty() ? pmus_.names() : std::vector<std::string>{})
      for (const std::string& each : pmus_.events_of(pmu))
        add(offer(fmt::format("{}/{}/", pmu, each), "An event of the kernel's PMU " + pmu));
    for (const vendor_event& each : vendor_events()) add(offer_vendor(each));
    return listing;
  }

 private:
  [[nodiscard]] std::optional<event_listing::entry> offer(const std::string& name,
                                                          std::string_view description) const {
    const bool sees_kernel = assumed_.empty() && may_count_kernel(false);
    event_request event;
    try {
      event = parser_.parse(name);
    } catch (const error&) {
      return std::nullopt;  // Some events in sysfs have a term that the user must fill in.
    }
    event_request::encoding trial = event.encodings.front();
    event_listing::entry entry{name, std::string{description}, minimum_count(trial.attr)};
    if (!assumed_.empty()) return entry;
    trial.attr = counting_attributes(trial.attr, sees_kernel, true);
    const bool follows_threads = try_event(trial, false) == 0;
    if (!follows_threads && try_event(trial, true) != 0) return std::nullopt;
    trial.attr.sample_period = 1'000'003;
    if (!follows_threads) {
      entry.description += "; for ocount -s and -C only";
    } else if (try_event(trial, false) != 0) {
      entry.description += "; for ocount only";
    }
    return entry;
  }

  [[nodiscard]] std::optional<event_listing::entry> offer_legacy(const legacy_event& event) const {
    const std::string description = fmt::format("OProfile's name for {}", event.generic);
    auto entry = offer(std::string{event.name}, description);
    if (entry || event.generic != "cycles") return entry;
    return event_listing::entry{std::string{event.name},
                                description + "; cpu-clock stands in on this machine",
                                shortest_clock_period};
  }

  [[nodiscard]] std::optional<event_listing::entry> offer_vendor(const vendor_event& event) const {
    // Not every event has a default mask.
    auto entry =
        offer(event.masks.empty() ? event.name : event.name + ":" + event.masks.front().name,
              event.description);
    if (!entry) return entry;
    entry->name = event.name;
    entry->masks = event.masks;
    if (const legacy_event* legacy = find_legacy_event(event.name)) {
      entry->description +=
          fmt::format("; without a mask, OProfile's name for {}", legacy->generic);
      entry->minimum_count = minimum_count(parser_.parse(event.name).encodings.front().attr);
    }
    return entry;
  }

  std::string assumed_;
  pmu_directory pmus_;
  event_parser parser_;
};

}  // namespace opcore::detail
