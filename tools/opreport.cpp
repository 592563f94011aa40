#include <opcore/formats/live.hpp>
#include <opcore/formats/tables.hpp>
#include <opcore/oprofile/tables.hpp>

#include "opreport_options.hpp"

namespace opcore::tools {
namespace {

using view = report_options::view;

void write_report(const output& out, const dataset& data, const report_options& options) {
  const oprofile::table_options& style = options.style;
  const bool as_text = style.format == table_format::text;
  if (options.baseline) {
    const dataset old = options.baseline->load(options.needs, inlined_frames::hidden);
    oprofile::write_differential(out, old, data, style);
    for (const notice& each : old.warnings())
      warn({"in the old profile: " + each.text, each.remedy});
  } else if (options.as_xml) {
    warn_all(
        oprofile::write_xml(out, data, style, options.title, options.shown == view::call_graph));
  } else if (options.shown == view::call_graph) {
    warn_all(oprofile::write_call_graph(out, data, style));
  } else if (options.shown == view::tree) {
    write_trees(out, data, call_tree(data, {}, options.tree), style);
  } else if (options.shown == view::inclusive) {
    warn_all(write_inclusive(out, data, call_graph(data), style, style.blocks));
  } else if (options.shown == view::statistics) {
    write_statistics(out, data, style);
  } else if (options.shown == view::images && as_text) {
    oprofile::write_images(out, data, style);
  } else if (options.shown == view::symbols && as_text) {
    oprofile::write_symbols(out, data, style);
  } else {
    write_table(out, data, aggregate(data, options.policy()), options.keys, style);
  }
}

}  // namespace

int opreport(const arguments& given) {
  const report_options options{given};
  const profile_input& input = options.input;
  if (options.is_live) {
    if (input.inputs.size() != 1) throw error{"--live follows one recording", "", "Name only one."};
    warn_all(show_live(input.inputs[0], input.search,
                       input.options(options.needs, inlined_frames::hidden), options.keys,
                       options.style));
    return 0;
  }
  const output out{options.output};
  const dataset data = input.load(
      options.needs, options.shown == view::tree ? inlined_frames::shown : inlined_frames::hidden);
  if (options.shown == view::probes) {
    const call_summary calls = probed_calls(data, options.keys);
    write_calls(out, data, calls, options.style);
    warn_all(calls.warnings);
  } else {
    write_report(out, data, options);
    print_trust(data, options.uses_stacks);
  }
  return 0;
}

}  // namespace opcore::tools
