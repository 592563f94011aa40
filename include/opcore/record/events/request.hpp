#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <vector>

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
  bool may_be_less_precise = false;  ///< perf's `:P`.
  bool counts_cycles = false;
  bool kernel = true;
  bool user = true;
  bool wants_kernel = true;    ///< As `kernel` was, before we knew whether that is allowed.
  bool may_use_clock = false;  ///< Where there are no counters, cpu-clock will do.
  std::string mask_text{};     ///< The MASK field if there was one: a name, or a number in hex.
  bool has_modes = false;      ///< There was a KERNEL field.
  std::vector<std::string> notes{};  ///< Where the encodings differ from what was asked.
};

}  // namespace opcore::detail
