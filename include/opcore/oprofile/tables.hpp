#pragma once

#include <opcore/formats/output.hpp>
#include <opcore/oprofile/table_options.hpp>
#include <opcore/reports/columns.hpp>

namespace opcore::oprofile {

// OProfile's reports, in its layouts. Those with a call graph return a warning for each name in
// `blocks` that no function has.

/// The columns that a recording asks for: one for each event, and each CPU, process or thread.
OPCORE_API column_set columns_of(const dataset& data, const merging& merged);

/// As `opreport`: applications, each followed by its images.
OPCORE_API void write_images(const output& out, const dataset& data,
                             const table_options& options = {});
/// As `opreport -l`, and with `details` as `opreport -d`.
OPCORE_API void write_symbols(const output& out, const dataset& data,
                              const table_options& options = {});
/// As `opreport -c`: each function with its callers and callees. CSV and JSON have a row for each
/// arc.
OPCORE_API std::vector<notice> write_call_graph(const output& out, const dataset& data,
                                                const table_options& options = {});
/// As `opreport --xml`, in OProfile's schema 3.1.
OPCORE_API std::vector<notice> write_xml(const output& out, const dataset& data,
                                         const table_options& options, const xml_title& title,
                                         bool with_call_graph);
/// As `opreport -l { OLD } { NEW }`: how each function's share changed.
OPCORE_API void write_differential(const output& out, const dataset& old, const dataset& data,
                                   const table_options& options = {});

}  // namespace opcore::oprofile

#ifndef OPCORE_COMPILED
#include <opcore/oprofile/detail/tables_impl.hpp>
#endif
