#pragma once

#include <opcore/record/events/kernel_view.hpp>

namespace opcore::detail {

/// The kernel's description of its event sources (sysfs-bus-event_source-devices in its ABI docs).
class pmu_directory {
 public:
  explicit pmu_directory(const kernel_view& kernel = this_kernel()) : kernel_{&kernel} {}

  [[nodiscard]] const kernel_view& kernel() const { return *kernel_; }
  [[nodiscard]] std::vector<std::string> names() const { return kernel_->list(root); }
  [[nodiscard]] std::vector<std::string> events_of(const std::string& pmu) const {
    auto events = kernel_->list(std::string{root} + "/" + pmu + "/events");
    // NAME.scale, NAME.unit and the like describe an event.
    std::erase_if(events,
                  [](const std::string& each) { return each.find('.') != std::string::npos; });
    return events;
  }
  [[nodiscard]] std::optional<std::uint32_t> type_of(const std::string& pmu) const {
    return parse_number<std::uint32_t>(read(pmu, "type"));
  }
  [[nodiscard]] bool has_event(const std::string& pmu, const std::string& name) const {
    return !name.empty() && !read(pmu, "events/" + name).empty();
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

  /// Such as "cpu_atom (CPUs 8-15)".
  [[nodiscard]] std::string describe_core(const std::string& pmu) const {
    return pmu + " (CPUs " + read(pmu, "cpus") + ")";
  }

  /// Applies `NAME=VALUE` or the name of one of the PMU's events. False if it has no such term.
  bool apply(const std::string& pmu, std::string_view term, perf_event_attr& attr) const {
    const std::string meaning = read(pmu, "events/" + std::string{term});
    const auto terms = split(meaning.empty() ? term : meaning, ',');
    return std::ranges::all_of(terms,
                               [&](std::string_view each) { return set_field(pmu, each, attr); });
  }

 private:
  static constexpr const char* root = "/sys/bus/event_source/devices";

  [[nodiscard]] std::string read(const std::string& pmu, const std::string& name) const {
    return kernel_->read(std::string{root} + "/" + pmu + "/" + name);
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

  const kernel_view* kernel_;
};

}  // namespace opcore::detail
