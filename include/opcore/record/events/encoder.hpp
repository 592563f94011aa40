#pragma once

#include <opcore/perf/event_names.hpp>
#include <opcore/record/events/legacy_events.hpp>
#include <opcore/record/events/pmu_directory.hpp>
#include <opcore/record/events/request.hpp>
#include <opcore/record/events/tracefs.hpp>
#include <opcore/record/events/vendor_events.hpp>

namespace opcore::detail {

/// Finds what the kernel calls an event: among OProfile's names, the generic events, the PMUs in
/// sysfs, the vendor's tables and the tracepoints, in that order.
class event_encoder {
 public:
  explicit event_encoder(pmu_directory pmus) : pmus_{pmus} {}

  /// Fills in the encodings of `name` with a mask: `mask_name`, or else the event's `unit_mask`.
  /// False if there is no such event, or it has no such mask.
  bool encode(const std::string& name, const std::string& mask_name, event_request& event) const {
    const std::string mask = mask_name.empty() ? spell_mask(name, event.unit_mask) : mask_name;
    const legacy_event* legacy = find_legacy_event(name);
    event.may_use_clock = legacy != nullptr && legacy->generic == "cycles";
    if (legacy != nullptr) {
      if (!mask.empty() && encode_vendor(name + ":" + mask, event)) return true;
      if (!mask.empty())
        event.notes.push_back(fmt::format(
            "{}: the unit mask {} is not known for this CPU and is ignored; the event is {}", name,
            mask, legacy->generic));
      event.unit_mask = 0;
      return encode_for_kernel(std::string{legacy->generic}, event);
    }
    if (!mask_name.empty())
      return (encode_vendor(name + ":" + mask_name, event) ||
              encode_tracepoint(name, mask_name, event)) &&
             apply_unit_mask(event);
    if (encode_for_kernel(name, event)) return apply_unit_mask(event);
    // Many of the vendors' events have no default mask, and cannot be encoded without one.
    if (!mask.empty() && encode_vendor(name + ":" + mask, event)) return true;
    return encode_vendor(name, event) && apply_unit_mask(event);
  }

  [[nodiscard]] std::vector<std::string> known_names() const {
    std::vector<std::string> names;
    for (const generic_event& each : generic_events()) names.push_back(each.name);
    for (const legacy_event& each : legacy_events) names.emplace_back(each.name);
    for (const std::string& pmu : pmus_.names())
      for (std::string& each : pmus_.events_of(pmu)) names.push_back(std::move(each));
    for (const vendor_event& each : vendor_events()) names.push_back(each.name);
    return names;
  }

 private:
  /// Some masks in the tables set fields beside the mask's own byte, and work only by name.
  static std::string spell_mask(const std::string& name, std::uint64_t value) {
    if (const vendor_event* known = value > 0xff ? find_vendor_event(name) : nullptr)
      for (const named_mask& each : known->masks)
        if (each.value == value) return each.name;
    return value == 0 ? "" : fmt::format("{:#x}", value);
  }

  static bool apply_unit_mask(event_request& event) {
    if (event.unit_mask == 0) return true;
    for (auto& [attr, cpus] : event.encodings) {
      const bool is_generic = attr.type < PERF_TYPE_MAX && attr.type != PERF_TYPE_RAW;
      if (is_generic || event.unit_mask > 0xff) return false;
      attr.config = (attr.config & ~std::uint64_t{0xff00}) | event.unit_mask << 8U;
    }
    return true;
  }

  static bool encode_tracepoint(const std::string& group, const std::string& name,
                                event_request& event) {
    const auto id = tracefs{}.id_of(group, name);
    if (!id) return false;
    perf_event_attr& attr = event.encodings.emplace_back().attr;
    attr.type = PERF_TYPE_TRACEPOINT;
    attr.config = *id;
    if (event.period == 0) event.period = 1;
    return true;
  }

  bool encode_vendor(const std::string& name, event_request& event) const {
    const std::vector<perf_event_attr> known = pmus_.kernel().vendor_encodings(name);
    const std::vector<std::string> cores = pmus_.hybrid_cores();
    for (perf_event_attr attr : known) {
      std::optional<std::string> owner;
      for (const std::string& pmu : pmus_.names())
        if (pmus_.type_of(pmu) == attr.type) owner = pmu;
      // On Arm a raw event belongs to no PMU, and libpfm4 has the table of the first CPU.
      for (const std::string& core :
           attr.type == PERF_TYPE_RAW ? cores : std::vector<std::string>{})
        if (!owner && std::ranges::count(pmus_.cpus_of(core), 0) != 0) owner = core;
      if (owner) attr.type = pmus_.type_of(*owner).value_or(0);
      event.encodings.push_back({attr, owner ? pmus_.cpus_of(*owner) : std::vector<int>{}});
    }
    // The other kinds may list the event themselves.
    for (const std::string& core : known.empty() ? std::vector<std::string>{} : cores)
      if (std::ranges::count(event.encodings, pmus_.cpus_of(core),
                             &event_request::encoding::cpus) == 0)
        encode_by_pmu(core, to_lower(name), event);
    return !known.empty();
  }

  bool encode_by_pmu(const std::string& pmu, const std::string& name, event_request& event) const {
    perf_event_attr attr{};
    attr.type = pmus_.type_of(pmu).value_or(0);
    if (!pmus_.has_event(pmu, name) || !pmus_.apply(pmu, name, attr)) return false;
    event.encodings.push_back({attr, pmus_.cpus_of(pmu)});
    return true;
  }

  bool encode_for_kernel(const std::string& name, event_request& event) const {
    perf_event_attr attr{};
    const auto generic = std::ranges::find(generic_events(), name, &generic_event::name);
    const auto raw = name.starts_with('r') ? parse_number(name.substr(1), 16) : std::nullopt;
    if (generic != generic_events().end() || raw) {
      attr.type = raw ? std::uint32_t{PERF_TYPE_RAW} : generic->type;
      attr.config = raw ? *raw : generic->config;
      event.counts_cycles =
          attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_CPU_CYCLES;
      encode_for_each_core(attr, event);
      return true;
    }
    for (const std::string& pmu : pmus_.names()) encode_by_pmu(pmu, name, event);
    return !event.encodings.empty();
  }

  /// Arm kernels before 6.6 cannot be told the kind of core in a generic event. Each kind lists the
  /// architecture's events, though, and these are the ones that its driver uses.
  static std::string arm_name_of(const perf_event_attr& generic) {
    constexpr std::array<std::pair<std::string_view, const char*>, 21> names{{
        {"cycles", "cpu_cycles"},
        {"instructions", "inst_retired"},
        {"cache-references", "l1d_cache"},
        {"cache-misses", "l1d_cache_refill"},
        {"branches", "br_retired"},
        {"branch-misses", "br_mis_pred"},
        {"bus-cycles", "bus_cycles"},
        {"stalled-cycles-frontend", "stall_frontend"},
        {"stalled-cycles-backend", "stall_backend"},
        {"L1-dcache-loads", "l1d_cache"},
        {"L1-dcache-load-misses", "l1d_cache_refill"},
        {"L1-icache-loads", "l1i_cache"},
        {"L1-icache-load-misses", "l1i_cache_refill"},
        {"dTLB-loads", "l1d_tlb"},
        {"dTLB-load-misses", "l1d_tlb_refill"},
        {"iTLB-loads", "l1i_tlb"},
        {"iTLB-load-misses", "l1i_tlb_refill"},
        {"LLC-loads", "ll_cache_rd"},
        {"LLC-load-misses", "ll_cache_miss_rd"},
        {"branch-loads", "br_pred"},
        {"branch-load-misses", "br_mis_pred"},
    }};
    const generic_event* known = generic_event_for(generic);
    for (const auto& [name, arm_name] : names)
      if (known != nullptr && known->name == name) return arm_name;
    return {};
  }

  void encode_for_each_core(const perf_event_attr& generic, event_request& event) const {
    for (const std::string& core :
         generic.type == PERF_TYPE_SOFTWARE ? std::vector<std::string>{} : pmus_.hybrid_cores()) {
      if (encode_by_pmu(core, arm_name_of(generic), event)) continue;
      perf_event_attr attr = generic;
      const std::uint32_t type = pmus_.type_of(core).value_or(0);
      if (generic.type == PERF_TYPE_RAW) {
        attr.type = type;
      } else {
        attr.config |= std::uint64_t{type} << 32U;
      }
      event.encodings.push_back({attr, pmus_.cpus_of(core)});
    }
    if (event.encodings.empty()) event.encodings.push_back({generic});
  }

  pmu_directory pmus_;
};

}  // namespace opcore::detail
