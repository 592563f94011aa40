#include <opcore/analysis/policies.hpp>
#include <opcore/output/call_graph_writer.hpp>
#include <opcore/output/json_writer.hpp>
#include <opcore/output/report_grids.hpp>
#include <opcore/output/summary_writer.hpp>

#include "opreport_options.hpp"

namespace opcore::tools {
namespace {

using detail::loaded_profile;
using view = report_options::view;

void write_oprofile_layout(detail::text_sink& out, loaded_profile& loaded,
                           const report_options& options) {
  const detail::classes columns{loaded.catalog(), loaded.samples()};
  detail::resolver& names = loaded.names();
  if (options.style.header) out.write(detail::header_text(loaded.catalog().info, columns));
  if (options.shown == view::images) {
    detail::summary_writer{out, columns, names, options.style}.write(
        {loaded.samples(), columns, names});
  } else if (options.shown == view::call_graph) {
    detail::call_graph_writer{out, columns, names, options.style}.write(
        {loaded.samples(), columns, names}, options.order, options.blocks);
  } else {
    detail::write_symbols(out, {loaded.samples(), columns, names, options.details}, columns, names,
                          options.style, options.order);
  }
}

detail::grid make_grid(loaded_profile& loaded, const report_options& options) {
  const bool as_text = options.format == output_format::text;
  detail::resolver& names = loaded.names();
  if (options.shown == view::statistics)
    return detail::statistics_grid(loaded.catalog(), loaded.covered());
  if (options.shown == view::call_graph) {
    const detail::classes columns{loaded.catalog(), loaded.samples()};
    return detail::arc_grid({loaded.samples(), columns, names}, columns, names, options.style);
  }
  if (options.shown == view::tree)
    return detail::tree_grid(loaded, options.direction, options.style, as_text);
  const table rows = aggregate(loaded.samples(), by::keys(detail::join(options.keys, ",")));
  detail::grid data = detail::grouped_grid(rows, options.keys, options.style);
  return as_text ? detail::with_keys_last(std::move(data), options.keys.size()) : data;
}

}  // namespace

int opreport(const arguments& given) {
  const report_options options{given};
  detail::text_sink out{options.output};
  const auto loaded = options.input.load(options.needs, options.shown == view::tree);
  if (options.format == output_format::json) {
    detail::write_json(out, make_grid(*loaded, options),
                       detail::json_head(loaded->catalog(), loaded->warnings()));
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
