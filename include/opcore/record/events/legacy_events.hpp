#pragma once

#include <array>
#include <opcore/base/text.hpp>

namespace opcore::detail {

/// A name that OProfile's tutorials and scripts use, and the generic event that counts the same.
struct legacy_event {
  std::string_view name;
  std::string_view generic;
};

inline constexpr std::array<legacy_event, 18> legacy_events{
    {{"CPU_CLK_UNHALTED", "cycles"},
     {"CPU_CYCLES", "cycles"},
     {"GLOBAL_POWER_EVENTS", "cycles"},
     {"INST_RETIRED", "instructions"},
     {"RETIRED_INSTRUCTIONS", "instructions"},
     {"INST_RETIRED_ANY_P", "instructions"},
     {"BR_INST_RETIRED", "branches"},
     {"RETIRED_BRANCH_INSTRUCTIONS", "branches"},
     {"BR_MISS_PRED_RETIRED", "branch-misses"},
     {"BR_MISP_RETIRED", "branch-misses"},
     {"RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", "branch-misses"},
     {"LLC_MISSES", "cache-misses"},
     {"LLC_REFS", "cache-references"},
     {"DATA_CACHE_MISSES", "L1-dcache-load-misses"},
     {"DATA_CACHE_ACCESSES", "L1-dcache-loads"},
     {"INSTRUCTION_CACHE_MISSES", "L1-icache-load-misses"},
     {"DTLB_MISSES", "dTLB-load-misses"},
     {"TIMER", "cpu-clock"}}};

/// Null for any other name. OProfile spells these in lower case on some CPUs.
inline const legacy_event* find_legacy_event(std::string_view name) {
  for (const legacy_event& each : legacy_events)
    if (to_lower(name) == to_lower(each.name)) return &each;
  return nullptr;
}

}  // namespace opcore::detail
