#include <opcore/oprofile/tables.hpp>

#include "opannotate_options.hpp"

namespace opcore::tools {

int opannotate(const arguments& given) {
  const opannotate_options options{given};
  granularity needs = granularity::flat();
  needs.lines = options.request.source || options.extras.value_or(true);
  const dataset data = options.input.load(needs, inlined_frames::hidden);
  annotate_options request = options.request;
  request.columns = oprofile::columns_of(data, oprofile::merging::parse(options.input.merged));
  // Scripts that read an old session expect the very text that OProfile gave them.
  request.extras = options.extras.value_or(options.form.as_json || output::is_terminal("-") ||
                                           data.catalog().info.format != "OProfile");
  const annotation made = annotate(data, combined_disassembler{options.syntax}, request);
  warn_all(oprofile::write_annotation("-", made, request, options.form));
  return 0;
}

}  // namespace opcore::tools
