#pragma once

#include <linux/perf_event.h>
#include <perfmon/pfmlib.h>

#include <string>

namespace opcore::detail {

/// Encodes a CPU vendor's event, such as `L2_RQSTS:MISS`, with libpfm4's tables for this machine.
inline bool encode_vendor_event(const std::string& name, perf_event_attr& attr) {
  // libpfm's pfm_perf_encode_arg_t. Its header brings its own perf_event_attr, which would clash.
  struct request {
    perf_event_attr* attr;
    char** full_name = nullptr;
    std::size_t size = 0;
    int index = 0;
    int cpu = 0;
    int flags = 0;
    int padding = 0;
  };
  static const bool is_ready = pfm_initialize() == PFM_SUCCESS;
  perf_event_attr encoded{};
  request asked{&encoded};
  if (!is_ready || pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
                                             &asked) != PFM_SUCCESS)
    return false;
  attr.type = encoded.type;
  attr.config = encoded.config;
  attr.config1 = encoded.config1;
  attr.config2 = encoded.config2;
  return true;
}

}  // namespace opcore::detail
