#pragma once

#include "opreport_options.hpp"

namespace opcore::tools {

inline void write_probes(detail::text_sink& /*out*/, detail::loaded_profile& /*loaded*/,
                         const report_options& /*options*/) {
  throw error{"this build has no probes"};
}

}  // namespace opcore::tools
