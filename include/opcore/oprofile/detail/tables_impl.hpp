#pragma once

#include <opcore/oprofile/detail/tables/call_graph_writer.hpp>
#include <opcore/oprofile/detail/tables/differential_writer.hpp>
#include <opcore/oprofile/detail/tables/summary_writer.hpp>
#include <opcore/oprofile/detail/tables/xml_writer.hpp>
#include <opcore/oprofile/tables.hpp>

namespace opcore::detail {

inline separated_profile separated(const dataset& data, const opcore::oprofile::merging& merged) {
  return {data, opcore::oprofile::columns_of(data, merged),
          merged.applications(data.catalog().info)};
}

/// Starts a text table.
inline text_sink& with_header(const output& out, const separated_profile& profile,
                              const table_style& style) {
  text_sink& sink = sink_of(out);
  if (style.header)
    sink.write(wrapped(header_text(profile.data.catalog().info, profile.columns),
                       has_short_names(sink, profile.names, style) ? sink.width : 0));
  return sink;
}

}  // namespace opcore::detail

namespace opcore::oprofile {

OPCORE_API column_set columns_of(const dataset& data, const merging& merged) {
  const catalog& catalog = data.catalog();
  std::vector<event_id> shown_as;
  for (std::size_t i = 0; merged.unit_masks && i < catalog.event_count(); ++i) {
    const event& each = catalog[event_id(i)];
    std::size_t first = 0;
    while (catalog[event_id(first)].name != each.name ||
           catalog[event_id(first)].period != each.period)
      ++first;
    shown_as.push_back(event_id(first));
  }
  // Of several inputs, only the first says what to keep apart.
  merging kept = merged;
  kept.cpus |= !detail::naming_of(data).kept.cpus;
  kept.processes |= !detail::naming_of(data).kept.threads;
  return column_set{data, kept.columns(catalog.info), shown_as};
}

OPCORE_API void write_images(const output& out, const dataset& data, const table_options& options) {
  using namespace detail;
  const separated_profile profile = separated(data, options.merged);
  summary_writer{with_header(out, profile, options), profile.columns, profile.names, {options}}
      .write(image_summary{profile});
  sink_of(out).finish();
}

OPCORE_API void write_symbols(const output& out, const dataset& data,
                              const table_options& options) {
  using namespace detail;
  const separated_profile profile = separated(data, options.merged);
  const symbol_summary symbols{profile, options.details};
  detail::write_symbols(with_header(out, profile, options),
                        {symbols, symbol_order{options}, profile.names, options.threshold},
                        profile.columns, profile.names, {options});
  sink_of(out).finish();
}

OPCORE_API std::vector<notice> write_call_graph(const output& out, const dataset& data,
                                                const table_options& options) {
  using namespace detail;
  const bool as_text = options.format == table_format::text;
  const separated_profile profile =
      as_text ? separated(data, options.merged) : separated_profile{data};
  const symbol_graph graph{profile};
  std::vector<notice> warnings = check_included(options.blocks, profile.names);
  if (as_text) {
    // These are the flags with which gprof2dot reads a call graph.
    const layout style{options, options.source_lines && options.full_paths};
    detail::write_call_graph(
        with_header(out, profile, options), graph,
        {graph.symbols, symbol_order{options}, profile.names, options.threshold, options.blocks},
        profile.columns, profile.names, style);
    sink_of(out).finish();
  } else {
    const table rows = arc_table(graph, profile, options.blocks);
    write_grid(sink_of(out), data,
               table_grid(data.catalog(), rows, {"app", "caller", "symbol"}, options), options);
  }
  return warnings;
}

OPCORE_API std::vector<notice> write_xml(const output& out, const dataset& data,
                                         const table_options& options, const xml_title& title,
                                         bool with_call_graph) {
  using namespace detail;
  const separated_profile profile = separated(data, options.merged);
  const auto write = [&](const symbol_summary& symbols, const neighbours* around) {
    std::vector<notice> warnings = check_included(options.blocks, profile.names);
    const symbol_listing listed{symbols, symbol_order{}, profile.names, options.threshold,
                                options.blocks};
    write_xml_head(sink_of(out), data.catalog().info, profile.columns, title.command,
                   title.options);
    xml_writer{sink_of(out), profile.columns, profile.names, {options}, around}.write(
        listed.entries);
    sink_of(out).finish();
    return warnings;
  };
  if (!with_call_graph) return write({profile, options.details}, nullptr);
  const symbol_graph graph{profile};
  const neighbours around{graph, profile.names, options.threshold};
  return write(graph.symbols, &around);
}

OPCORE_API void write_differential(const output& out, const dataset& old, const dataset& data,
                                   const table_options& options) {
  using namespace detail;
  const std::array sides{separated(old, options.merged), separated(data, options.merged)};
  const symbol_summary before{sides[0], false};
  const symbol_summary after{sides[1], false};
  const differential::side latest{after, sides[1].columns, sides[1].names};
  const differential changed{
      {before, sides[0].columns, sides[0].names}, latest, symbol_order{options}, options.threshold};
  detail::write_differential(with_header(out, sides[1], options), changed, latest, {options});
  sink_of(out).finish();
}

}  // namespace opcore::oprofile
