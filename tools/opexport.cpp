#include <opcore/formats/exports.hpp>
#include <opcore/formats/html.hpp>
#include <opcore_disasm/disassemblers.hpp>

#include "opexport_options.hpp"

namespace opcore::tools {

int opexport(const arguments& given) {
  using format = export_options::format;
  const export_options options{given};
  const profile_input& input = options.input;
  const format chosen = options.chosen;
  if (chosen == format::jsonl) {
    jsonl_writer table{options.path, options.table};
    input.load_each(jsonl_writer::needs(options.bucket.value_or(std::chrono::minutes{1})),
                    inlined_frames::shown,
                    [&](const dataset& data, const std::string& path) { table.add(data, path); });
    warn_all(table.finish());
    return 0;
  }

  granularity needs = granularity::only_stacks();
  needs.times = chosen == format::speedscope || chosen == format::firefox || chosen == format::html;
  needs.threads = needs.times || chosen == format::pprof;
  needs.builds = chosen != format::svg;
  const output out{options.path};
  const dataset data = input.load(needs, inlined_frames::shown);
  constexpr std::array writers{write_folded,     write_pprof,   write_callgrind,
                               write_speedscope, write_firefox, write_flame_graph};
  warn_all(chosen == format::html
               ? write_html(out, data, combined_disassembler{}, input.search.root)
               : writers.at(static_cast<std::size_t>(chosen))(out, data));
  print_trust(data, true);
  return 0;
}

}  // namespace opcore::tools
