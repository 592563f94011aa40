#include <opcore/analysis/policies.hpp>
#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/formats/detail/report_grids.hpp>
#include <opcore/oprofile/detail/call_graph_writer.hpp>
#include <opcore/oprofile/detail/differential_writer.hpp>
#include <opcore/oprofile/detail/summary_writer.hpp>
#include <opcore/oprofile/detail/xml_writer.hpp>
#include <opcore/symbols/file_symbols.hpp>

#include "live_report.hpp"
#include "probe_report.hpp"

namespace opcore::tools {
namespace {

using detail::loaded_profile;
using view = report_options::view;

detail::call_graph make_graph(loaded_profile& loaded, const detail::classes& columns,
                              const report_options& options) {
  detail::call_graph graph{loaded.samples(), loaded.arcs(), columns, loaded.names(),
                           options.input.chosen.only_applications};
  std::ranges::for_each(options.blocks.check_included(loaded.names()), warn);
  return graph;
}

void write_oprofile_layout(detail::text_sink& out, loaded_profile& loaded,
                           const report_options& options) {
  const detail::classes columns = loaded.columns();
  detail::resolver& names = loaded.names();
  detail::layout style = options.style;
  // These are the flags with which gprof2dot reads a call graph.
  style.plain_numbers = options.shown == view::call_graph && style.source_lines && style.full_paths;
  if (style.header) out.write(detail::header_text(loaded.catalog().info, columns));
  if (options.shown == view::images) {
    detail::summary_writer{out, columns, names, style}.write({loaded.samples(), columns, names});
  } else if (options.shown == view::call_graph) {
    const detail::call_graph graph = make_graph(loaded, columns, options);
    detail::write_call_graph(out, graph,
                             {graph.symbols, options.order, names, style.threshold, options.blocks},
                             columns, names, style);
  } else {
    const detail::symbol_summary symbols{loaded.samples(), columns, names, options.details};
    detail::write_symbols(out, {symbols, options.order, names, style.threshold}, columns, names,
                          style);
  }
}

void write_xml(detail::text_sink& out, loaded_profile& loaded, detail::file_symbols& table,
               const report_options& options) {
  const detail::classes columns = loaded.columns();
  detail::resolver& names = loaded.names();
  const auto write = [&](const detail::symbol_summary& symbols, const detail::neighbours* around) {
    const detail::symbol_listing listed{
        symbols, {}, names, options.style.threshold, options.blocks};
    detail::write_xml_head(out, loaded.catalog().info, columns, options.title, options.for_xml());
    detail::xml_writer{out, columns, names, options.style, around}.write(
        listed.entries, [&](const detail::function& of) {
          detail::binary* code = table.images().open(loaded.catalog()[of.image]);
          return code != nullptr ? code->elf().read(of.start, of.size) : "";
        });
  };
  if (options.shown != view::call_graph)
    return write({loaded.samples(), columns, names, options.details}, nullptr);
  const detail::call_graph graph = make_graph(loaded, columns, options);
  const detail::neighbours around{graph, names, options.style.threshold};
  write(graph.symbols, &around);
}

void write_differential(detail::text_sink& out, loaded_profile& loaded,
                        const profile_input& baseline, const report_options& options) {
  const auto old = baseline.load(options.needs, false);
  const std::array columns{old->columns(), loaded.columns()};
  const detail::symbol_summary before{old->samples(), columns[0], old->names(), false};
  const detail::symbol_summary after{loaded.samples(), columns[1], loaded.names(), false};
  const detail::differential::side latest{after, columns[1], loaded.names()};
  const detail::differential changed{
      {before, columns[0], old->names()}, latest, options.order, options.style.threshold};
  if (options.style.header) out.write(detail::header_text(loaded.catalog().info, columns[1]));
  detail::write_differential(out, changed, latest, options.style);
  for (const notice& each : old->warnings())
    warn({"in the old profile: " + each.text, each.remedy});
}

detail::grid make_grid(loaded_profile& loaded, const report_options& options) {
  const bool as_text = options.format == output_format::text;
  if (options.shown == view::statistics)
    return detail::statistics_grid(loaded.catalog(), loaded.covered());
  if (options.shown == view::call_graph) {
    const detail::classes columns{loaded.catalog(), loaded.samples()};
    return detail::arc_grid(make_graph(loaded, columns, options), columns, loaded.names(),
                            options.style, options.blocks);
  }
  if (options.shown == view::tree)
    return detail::tree_grid(loaded, options.direction, options.style, as_text);
  const table rows = aggregate(loaded.samples(), by::keys(detail::join(options.keys, ",")));
  detail::grid data =
      detail::grouped_grid(rows, options.keys, loaded.catalog(), options.style, as_text);
  return as_text ? detail::with_keys_last(std::move(data), options.keys.size()) : data;
}

}  // namespace

int opreport(const arguments& given) {
  const report_options options{given};
  if (options.is_live) {
    show_live(options);
    return 0;
  }
  detail::text_sink out{options.output};
  const auto table = std::make_shared<detail::file_symbols>(options.input.search);
  const auto loaded = options.input.load(options.needs, options.shown == view::tree, table);
  if (options.baseline) {
    write_differential(out, *loaded, *options.baseline, options);
  } else if (options.shown == view::probes) {
    write_probes(out, *loaded, options);
    return 0;
  } else if (options.format == output_format::xml) {
    write_xml(out, *loaded, *table, options);
  } else if (options.format == output_format::json) {
    const detail::grid data = make_grid(*loaded, options);
    detail::write_json(out, data, detail::json_head(loaded->catalog(), loaded->warnings()));
  } else if (options.format == output_format::csv) {
    detail::write_csv(out, make_grid(*loaded, options));
  } else if (options.shown <= view::call_graph) {
    write_oprofile_layout(out, *loaded, options);
  } else {
    detail::write_text(out, make_grid(*loaded, options), options.style.header,
                       options.style.full_paths);
  }
  out.finish();
  tell_trust(*loaded, options.uses_stacks);
  return 0;
}

}  // namespace opcore::tools
