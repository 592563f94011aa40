#include <opcore/oprofile/tables.hpp>

#include "opannotate_options.hpp"

namespace opcore::tools {

int opannotate(const arguments& given) {
  const opannotate_options options{given};
  granularity needs = granularity::flat();
  needs.lines = options.request.source || options.extras.value_or(true);
  needs.stacks = options.request.source && options.extras.value_or(true);
  annotate_options request = options.request;
  profile_input input = options.input;
  // Without calls, the other functions need not even be loaded.
  if (!needs.stacks) input.filter.functions = std::exchange(request.functions, {});
  const dataset data = input.load(needs, inlined_frames::hidden);
  request.columns = oprofile::columns_of(data, oprofile::merging::parse(input.merged));
  // Scripts that read an old session expect the very text that OProfile gave them.
  request.extras = options.extras.value_or(options.form.as_json || output::is_terminal("-") ||
                                           data.catalog().info.format != "OProfile");
  request.calls = request.extras && request.source;
  const annotation made = annotate(data, combined_disassembler{options.syntax}, request);
  warn_all(oprofile::write_annotation("-", made, request, options.form));
  return 0;
}

}  // namespace opcore::tools
