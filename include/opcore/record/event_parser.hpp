#pragma once

#include <opcore/base/pattern.hpp>
#include <opcore/perf/event_names.hpp>
#include <opcore/record/pmu_directory.hpp>
#include <opcore/record/vendor_events.hpp>

namespace opcore::detail {

/// An event as the user asked for it.
struct event_request {
  /// On a hybrid CPU each kind of core has its own encoding of the one event.
  struct encoding {
    perf_event_attr attr{};
    std::vector<int> cpus{};  ///< Empty means all.
  };

  std::string name{};
  std::vector<encoding> encodings{};
  std::uint64_t period = 0;     ///< 0 means by frequency.
  std::uint64_t frequency = 0;  ///< 0 means the recording's.
  std::uint64_t unit_mask = 0;
  unsigned precision = 0;
  bool kernel = true;
  bool user = true;
  bool may_use_clock = false;  ///< Where there are no counters, cpu-clock will do.
};

/// Reads OProfile's `NAME:COUNT:MASK:KERNEL:USER`, and perf's `NAME:MODIFIERS`, `rHEX` and
/// `PMU/TERMS/MODIFIERS`.
class event_parser {
 public:
  explicit event_parser(pmu_directory pmus = pmu_directory{}) : pmus_{std::move(pmus)} {}

  /// Commas separate events, except between a PMU's slashes.
  [[nodiscard]] std::vector<event_request> parse_list(std::string_view list) const {
    std::vector<event_request> events;
    std::string item;
    for (const std::string_view part : split(list, ',')) {
      item.append(item.empty() ? "" : ",").append(trim(part));
      if (std::ranges::count(item, '/') % 2 == 0) events.push_back(parse(std::exchange(item, {})));
    }
    if (!item.empty() || events.empty()) events.push_back(parse(item));
    return events;
  }

  [[nodiscard]] event_request parse(std::string_view text) const {
    event_request event =
        text.find('/') != std::string_view::npos ? parse_terms(text) : parse_fields(text);
    if (!event.kernel && !event.user) refuse(text, "counts neither kernel nor user code");
    return event;
  }

 private:
  [[noreturn]] static void refuse(std::string_view text, const std::string& cause,
                                  const std::string& hint = {}) {
    throw error{fmt::format("the event '{}' {}", text, cause), "",
                hint +
                    "Write NAME[:COUNT[:MASK[:KERNEL[:USER]]]], as in cpu-clock:1000003, or a name "
                    "of perf's, as in cycles:u."};
  }

  static bool apply_modifiers(std::string_view letters, event_request& event) {
    if (letters.find_first_not_of("ukp") != std::string_view::npos) return false;
    event.precision = std::min(3U, static_cast<unsigned>(std::ranges::count(letters, 'p')));
    if (letters.find_first_of("uk") == std::string_view::npos) return true;
    event.user = letters.find('u') != std::string_view::npos;
    event.kernel = letters.find('k') != std::string_view::npos;
    return true;
  }

  [[nodiscard]] event_request parse_fields(std::string_view text) const {
    auto fields = split(text, ':');
    if (fields.empty() || fields[0].empty()) refuse(text, "has no name");
    // libpfm's names have colons of their own, so the name runs up to the first number.
    const auto count = std::find_if(fields.begin() + 1, fields.end(), [](std::string_view each) {
      return !each.empty() && (each[0] == '-' || (each[0] >= '0' && each[0] <= '9'));
    });
    const std::vector<std::string_view> numbers{count, fields.end()};
    fields.erase(count, fields.end());
    event_request event{.name = join(fields, ":")};
    if (fields.size() > 1 && apply_modifiers(fields.back(), event)) fields.pop_back();
    std::string name = join(fields, ":");
    if (numbers.size() > 4) refuse(text, "has too many fields");
    if (!numbers.empty()) event.period = positive(numbers[0], text);
    if (numbers.size() > 1 && !numbers[1].empty()) {
      event.unit_mask = parse_number(numbers[1]).value_or(0);
      if (!parse_number(numbers[1])) name += ":" + std::string{numbers[1]};
    }
    for (std::size_t i = 2; i < numbers.size(); ++i) {
      if (numbers[i] != "0" && numbers[i] != "1")
        refuse(text, "must have 0 or 1 for KERNEL and USER");
      (i == 2 ? event.kernel : event.user) = numbers[i] == "1";
    }
    encode(name, event);
    if (event.encodings.empty())
      refuse(name, "is not known on this machine", suggestion(name, known_names()));
    if (event.unit_mask != 0) apply_unit_mask(text, event);
    return event;
  }

  static std::uint64_t positive(std::string_view number, std::string_view text) {
    const auto value = parse_number<std::int64_t>(number).value_or(0);
    if (value <= 0) refuse(text, "needs a positive whole number for its count");
    return static_cast<std::uint64_t>(value);
  }

  static void apply_unit_mask(std::string_view text, event_request& event) {
    for (auto& [attr, cpus] : event.encodings) {
      const bool is_generic = attr.type < PERF_TYPE_MAX && attr.type != PERF_TYPE_RAW;
      if (is_generic || event.unit_mask > 0xff) refuse(text, "takes no such unit mask", "Use 0. ");
      attr.config = (attr.config & ~std::uint64_t{0xff00}) | event.unit_mask << 8U;
    }
  }

  [[nodiscard]] event_request parse_terms(std::string_view text) const {
    const auto parts = split(text, '/');
    event_request event{.name = std::string{text}};
    if (parts.size() != 3 || !apply_modifiers(parts[2], event))
      refuse(text, "is not of the form PMU/TERMS/MODIFIERS");
    const std::string source{parts[0]};
    const auto type = pmus_.type_of(source);
    if (type) event.encodings.push_back({{}, pmus_.cpus_of(source)});
    if (type) event.encodings.back().attr.type = *type;
    if (!type) encode(source, event);  // As in cycles/period=100003/.
    if (event.encodings.empty())
      refuse(text, "names no PMU or event of this machine", suggestion(source, pmus_.names()));
    for (const std::string_view term : split(parts[1], ',')) {
      if (term.starts_with("period=")) {
        event.period = positive(term.substr(7), text);
      } else if (term.starts_with("freq=")) {
        event.frequency = positive(term.substr(5), text);
      } else if (term.starts_with("name=")) {
        event.name = term.substr(5);
      } else if (!type || !pmus_.apply(source, term, event.encodings.back().attr)) {
        refuse(text, fmt::format("has a term that '{}' does not take: {}", source, term),
               suggestion(term, pmus_.events_of(source)));
      }
    }
    return event;
  }

  /// The names that OProfile's tutorials and scripts use.
  static std::string_view todays_name(std::string_view name) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 18> renamed{
        {{"cpu_clk_unhalted", "cycles"},
         {"cpu_cycles", "cycles"},
         {"global_power_events", "cycles"},
         {"inst_retired", "instructions"},
         {"retired_instructions", "instructions"},
         {"inst_retired_any_p", "instructions"},
         {"br_inst_retired", "branches"},
         {"retired_branch_instructions", "branches"},
         {"br_miss_pred_retired", "branch-misses"},
         {"br_misp_retired", "branch-misses"},
         {"retired_mispredicted_branch_instructions", "branch-misses"},
         {"llc_misses", "cache-misses"},
         {"llc_refs", "cache-references"},
         {"data_cache_misses", "L1-dcache-load-misses"},
         {"data_cache_accesses", "L1-dcache-loads"},
         {"instruction_cache_misses", "L1-icache-load-misses"},
         {"dtlb_misses", "dTLB-load-misses"},
         {"timer", "cpu-clock"}}};
    for (const auto& [old, current] : renamed)
      if (to_lower(name) == old) return current;
    return name;
  }

  void encode(const std::string& name, event_request& event) const {
    const std::string_view current = todays_name(name);
    event.may_use_clock = current == "cycles" && name != current;
    perf_event_attr attr{};
    const auto generic = std::ranges::find(generic_events(), current, &generic_event::name);
    const auto raw = name.starts_with('r') ? parse_number(name.substr(1), 16) : std::nullopt;
    if (generic != generic_events().end() || raw) {
      attr.type = raw ? std::uint32_t{PERF_TYPE_RAW} : generic->type;
      attr.config = raw ? *raw : generic->config;
      return encode_for_each_core(attr, event);
    }
    for (const std::string& pmu : pmus_.names()) {
      attr = {};
      attr.type = pmus_.type_of(pmu).value_or(0);
      if (pmus_.has_event(pmu, name) && pmus_.apply(pmu, name, attr))
        event.encodings.push_back({attr, pmus_.cpus_of(pmu)});
    }
    if (event.encodings.empty() && encode_vendor_event(name, attr))
      event.encodings.push_back({attr});
  }

  void encode_for_each_core(const perf_event_attr& generic, event_request& event) const {
    for (const std::string& core :
         generic.type == PERF_TYPE_SOFTWARE ? std::vector<std::string>{} : pmus_.hybrid_cores()) {
      perf_event_attr attr = generic;
      const std::uint32_t type = pmus_.type_of(core).value_or(0);
      // Arm kernels before 6.6 cannot be told the core in a generic event, but name their cycles.
      const bool is_cycles =
          generic.type == PERF_TYPE_HARDWARE && generic.config == PERF_COUNT_HW_CPU_CYCLES;
      if (generic.type == PERF_TYPE_RAW || (is_cycles && pmus_.has_event(core, "cpu_cycles") &&
                                            pmus_.apply(core, "cpu_cycles", attr))) {
        attr.type = type;
      } else {
        attr.config |= std::uint64_t{type} << 32U;
      }
      event.encodings.push_back({attr, pmus_.cpus_of(core)});
    }
    if (event.encodings.empty()) event.encodings.push_back({generic});
  }

  [[nodiscard]] std::vector<std::string> known_names() const {
    std::vector<std::string> names;
    for (const generic_event& each : generic_events()) names.push_back(each.name);
    for (const std::string& pmu : pmus_.names())
      for (std::string& each : pmus_.events_of(pmu)) names.push_back(std::move(each));
    return names;
  }

  pmu_directory pmus_;
};

}  // namespace opcore::detail
