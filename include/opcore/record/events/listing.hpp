#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opcore::detail {

/// Narrows a vendor's event to some of its causes.
struct named_mask {
  std::string name;
  std::string description;
  std::uint64_t value;
  bool is_default;
};

inline std::uint64_t default_mask(const std::vector<named_mask>& masks) {
  std::uint64_t value = 0;
  for (const named_mask& each : masks) value |= each.is_default ? each.value : 0;
  return value;
}

/// The events that a machine offers, as `ophelp` shows them.
struct event_listing {
  struct entry {
    std::string name;
    std::string description;
    std::uint64_t minimum_count;
    std::vector<named_mask> masks{};
  };

  std::string cpu_type{};
  std::string origin{};   ///< A sentence on where the events come from.
  unsigned counters = 0;  ///< General-purpose counters of a core; 0 if that is not known.
  std::vector<entry> events{};
};

}  // namespace opcore::detail
