#pragma once

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace opcore::detail {

/// An event that the kernel defines for every CPU, under the name that perf gives it.
struct generic_event {
  std::string name;
  std::uint32_t type;
  std::uint64_t config;
  std::string_view description;
};

inline void add_cache_events(std::vector<generic_event>& all) {
  constexpr std::array caches{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::array accesses{"loads", "stores", "prefetches"};
  constexpr std::array misses{"load-misses", "store-misses", "prefetch-misses"};
  for (std::uint64_t cache = 0; cache < caches.size(); ++cache) {
    for (std::uint64_t op = 0; op < accesses.size(); ++op) {
      const std::uint64_t config = cache | op << 8U;
      all.push_back({fmt::format("{}-{}", caches[cache], accesses[op]), PERF_TYPE_HW_CACHE, config,
                     "Cache accesses"});
      all.push_back({fmt::format("{}-{}", caches[cache], misses[op]), PERF_TYPE_HW_CACHE,
                     config | 1U << 16U, "Cache misses"});
    }
  }
}

/// An event with two names has its usual one first.
inline const std::vector<generic_event>& generic_events() {
  static const auto events = [] {
    constexpr auto hardware = PERF_TYPE_HARDWARE;
    constexpr auto software = PERF_TYPE_SOFTWARE;
    std::vector<generic_event> all{
        {"cycles", hardware, PERF_COUNT_HW_CPU_CYCLES, "CPU cycles"},
        {"cpu-cycles", hardware, PERF_COUNT_HW_CPU_CYCLES, "CPU cycles"},
        {"instructions", hardware, PERF_COUNT_HW_INSTRUCTIONS, "Retired instructions"},
        {"cache-references", hardware, PERF_COUNT_HW_CACHE_REFERENCES, "Last-level cache accesses"},
        {"cache-misses", hardware, PERF_COUNT_HW_CACHE_MISSES, "Last-level cache misses"},
        {"branches", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Retired branches"},
        {"branch-instructions", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Retired branches"},
        {"branch-misses", hardware, PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
        {"bus-cycles", hardware, PERF_COUNT_HW_BUS_CYCLES, "Bus cycles"},
        {"stalled-cycles-frontend", hardware, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
         "Cycles stalled in issue"},
        {"stalled-cycles-backend", hardware, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
         "Cycles stalled in retirement"},
        {"ref-cycles", hardware, PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles at a fixed frequency"},
        {"cpu-clock", software, PERF_COUNT_SW_CPU_CLOCK, "CPU time in nanoseconds"},
        {"task-clock", software, PERF_COUNT_SW_TASK_CLOCK, "Task CPU time in nanoseconds"},
        {"page-faults", software, PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
        {"faults", software, PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
        {"context-switches", software, PERF_COUNT_SW_CONTEXT_SWITCHES, "Context switches"},
        {"cs", software, PERF_COUNT_SW_CONTEXT_SWITCHES, "Context switches"},
        {"cpu-migrations", software, PERF_COUNT_SW_CPU_MIGRATIONS, "Moves to another CPU"},
        {"migrations", software, PERF_COUNT_SW_CPU_MIGRATIONS, "Moves to another CPU"},
        {"minor-faults", software, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults without I/O"},
        {"major-faults", software, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults with I/O"},
        {"alignment-faults", software, PERF_COUNT_SW_ALIGNMENT_FAULTS,
         "Unaligned accesses that trapped"},
        {"emulation-faults", software, PERF_COUNT_SW_EMULATION_FAULTS, "Emulated instructions"}};
    add_cache_events(all);
    return all;
  }();
  return events;
}

/// Null for an event that is not generic. On hybrid CPUs the upper half of `config` picks the core.
inline const generic_event* generic_event_for(const perf_event_attr& attr) {
  for (const generic_event& each : generic_events())
    if (each.type == attr.type && each.config == (attr.config & 0xffffffffU)) return &each;
  return nullptr;
}

/// On a CPU with several kinds of core, perf opens an event once for each, and calls these
/// `cpu_core/cycles/P` and `cpu_atom/cycles/P`. This gives `cycles:P`, and any other name as it is.
inline std::string without_kind_of_core(std::string_view name) {
  const std::size_t first = name.find('/');
  const std::size_t last = name.rfind('/');
  const std::string_view unit = name.substr(0, first);
  const bool is_core = unit == "cpu_core" || unit == "cpu_atom" || unit == "cpu_lowpower" ||
                       unit.starts_with("armv8_") || unit.starts_with("armv9_") ||
                       unit.starts_with("apple_");
  if (!is_core || first == last) return std::string{name};
  std::string_view modifiers = name.substr(last + 1);
  if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
  return fmt::format("{}{}{}", name.substr(first + 1, last - first - 1),
                     modifiers.empty() ? "" : ":", modifiers);
}

/// A name in perf's style, for a recording that stores none.
inline std::string name_from_attributes(const perf_event_attr& attr) {
  const generic_event* known = generic_event_for(attr);
  std::string name = known != nullptr ? known->name
                     : attr.type == PERF_TYPE_RAW
                         ? fmt::format("r{:x}", attr.config)
                         : fmt::format("pmu{}/config={:#x}/", attr.type, attr.config);
  std::string modifiers;
  if (attr.exclude_kernel != attr.exclude_user) modifiers = attr.exclude_kernel != 0 ? "u" : "k";
  modifiers.append(attr.precise_ip, 'p');
  return modifiers.empty() ? name : name + ":" + modifiers;
}

}  // namespace opcore::detail
