#pragma once

#include <linux/perf_event.h>

#include <opcore/base/file.hpp>

namespace opcore::detail {

/// Reads a list such as "0-3,8".
inline std::optional<std::vector<int>> parse_ranges(std::string_view text) {
  constexpr int highest = 65535;
  std::vector<int> numbers;
  for (const std::string_view part : split(trim(text), ',')) {
    const auto first = parse_number<int>(part.substr(0, part.find('-')));
    const auto last = parse_number<int>(part.substr(part.find('-') + 1));
    if (!first || !last || *first > *last || *last > highest) return std::nullopt;
    for (int each = *first; each <= *last; ++each) numbers.push_back(each);
  }
  return numbers;
}

inline std::vector<int> online_cpus() {
  auto cpus =
      parse_ranges(read_setting("/sys/devices/system/cpu/online")).value_or(std::vector<int>{});
  if (cpus.empty())
    for (int i = 0; i < ::sysconf(_SC_NPROCESSORS_ONLN); ++i) cpus.push_back(i);
  return cpus;
}

/// The kernel's description of its event sources (sysfs-bus-event_source-devices in its ABI docs).
class pmu_directory {
 public:
  explicit pmu_directory(std::string root = "/sys/bus/event_source/devices")
      : root_{std::move(root)} {}

  [[nodiscard]] std::vector<std::string> names() const { return list_directory(root_); }
  [[nodiscard]] std::vector<std::string> events_of(const std::string& pmu) const {
    auto events = list_directory(root_ + "/" + pmu + "/events");
    // NAME.scale, NAME.unit and the like describe an event.
    std::erase_if(events,
                  [](const std::string& each) { return each.find('.') != std::string::npos; });
    return events;
  }
  [[nodiscard]] std::optional<std::uint32_t> type_of(const std::string& pmu) const {
    return parse_number<std::uint32_t>(read(pmu, "type"));
  }
  [[nodiscard]] bool has_event(const std::string& pmu, const std::string& name) const {
    return !read(pmu, "events/" + name).empty();
  }

  /// The CPUs that a PMU serves; empty if it serves all. One that belongs to a package rather
  /// than a core names one CPU of each, and would count twice if it were opened on more.
  [[nodiscard]] std::vector<int> cpus_of(const std::string& pmu) const {
    const std::string cpus = read(pmu, "cpus");
    return parse_ranges(cpus.empty() ? read(pmu, "cpumask") : cpus).value_or(std::vector<int>{});
  }

  /// One PMU for each kind of core on a hybrid CPU; none on any other.
  [[nodiscard]] std::vector<std::string> hybrid_cores() const {
    auto cores = names();
    std::erase_if(cores, [&](const std::string& each) { return read(each, "cpus").empty(); });
    return cores.size() > 1 ? cores : std::vector<std::string>{};
  }

  /// Applies `NAME=VALUE` or the name of one of the PMU's events. False if it has no such term.
  bool apply(const std::string& pmu, std::string_view term, perf_event_attr& attr) const {
    const std::string meaning = read(pmu, "events/" + std::string{term});
    const auto terms = split(meaning.empty() ? term : meaning, ',');
    return std::ranges::all_of(terms,
                               [&](std::string_view each) { return set_field(pmu, each, attr); });
  }

 private:
  [[nodiscard]] std::string read(const std::string& pmu, const std::string& name) const {
    return read_setting(root_ + "/" + pmu + "/" + name);
  }

  /// A format such as "config:0-7,32-35" says into which bits a value is spread.
  bool set_field(const std::string& pmu, std::string_view term, perf_event_attr& attr) const {
    const std::string name{take_until(term, '=')};
    auto value = term.empty() ? std::optional<std::uint64_t>{1} : parse_number(term);
    std::string format = read(pmu, "format/" + name);
    if (format.empty()) format = name + ":0-63";
    std::string_view bits = format;
    const std::string_view word = take_until(bits, ':');
    auto* field = word == "config"    ? &attr.config
                  : word == "config1" ? &attr.config1
                  : word == "config2" ? &attr.config2
                                      : nullptr;
    const auto positions = parse_ranges(bits);
    if (field == nullptr || !value || !positions) return false;
    for (const int bit : *positions) {
      if (bit > 63) return false;
      *field = (*field & ~(std::uint64_t{1} << bit)) | (*value & 1U) << bit;
      *value >>= 1U;
    }
    return *value == 0;
  }

  std::string root_;
};

}  // namespace opcore::detail
