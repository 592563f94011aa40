#pragma once

#include <opcore/formats/output.hpp>
#include <opcore/formats/table_style.hpp>
#include <opcore/reports/call_tree.hpp>
#include <opcore/reports/calls.hpp>
#include <opcore/reports/diff.hpp>

namespace opcore {

/// As `opreport --group-by`. There is a title for each label of a row; that of a key, such as "pid"
/// or "image", makes its column a number or a path.
///
///     write_table("-", data, aggregate(data, per_process), {"pid", "app"});
OPCORE_API void write_table(const output& out, const dataset& data, const table& rows,
                            const std::vector<std::string>& titles, const table_style& style = {});

/// As `opreport --tree`. If the trees have labels, those are the column "group".
OPCORE_API void write_trees(const output& out, const dataset& data, const std::vector<tree>& trees,
                            const table_style& style = {});

/// As `opreport --stats`: what was recorded, lost and left unnamed.
OPCORE_API void write_statistics(const output& out, const dataset& data,
                                 const table_style& style = {});

/// As `opreport --probes`.
OPCORE_API void write_calls(const output& out, const dataset& data, const call_summary& calls,
                            const table_style& style = {});

/// As `opdiff`. Text lists what changed, and the other functions that hold `least_share` percent.
OPCORE_API void write_diff(const output& out, const diff_report& report,
                           table_format format = table_format::text, double least_share = 2);

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/calls_writer.hpp>
#include <opcore/formats/detail/diff_writer.hpp>
#include <opcore/formats/detail/table_writer.hpp>
#endif
