#pragma once

#include <opcore/formats/detail/call_summary_writer.hpp>

#include "opreport_options.hpp"

namespace opcore::tools {

inline void write_probes(detail::text_sink& out, detail::loaded_profile& loaded,
                         const report_options& options) {
  const detail::call_summary summary{loaded, options.input.chosen, options.keys};
  const std::vector<notice> warnings = summary.warnings(loaded.catalog());
  detail::call_summary_writer writer{out, summary, options.style};
  if (options.format == output_format::text) writer.text(loaded.catalog());
  if (options.format == output_format::csv) writer.csv();
  if (options.format == output_format::json) writer.as_json(loaded.catalog(), warnings);
  out.finish();
  std::ranges::for_each(warnings, warn);
}

}  // namespace opcore::tools
