#pragma once

#include <opcore/formats/output.hpp>
#include <opcore/formats/table_style.hpp>
#include <opcore/reports/call_graph.hpp>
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

/// As `opreport -l --inclusive`: the `chosen` functions of each graph, by their cost with all that
/// they call. Returns a warning for each chosen name that no function has.
OPCORE_API std::vector<notice> write_inclusive(const output& out, const dataset& data,
                                               std::vector<graph> graphs,
                                               const table_style& style = {},
                                               const function_filter& chosen = {});

/// As `opreport --stats`: what was recorded, lost and left unnamed.
OPCORE_API void write_statistics(const output& out, const dataset& data,
                                 const table_style& style = {});

/// What `operf` ends with: the heaviest functions of the first event, and the user's own lines that
/// cause the most. It has the colours and the width of the terminal at `descriptor`.
OPCORE_API std::string overview(const dataset& data, int descriptor);

/// As `opreport --probes`.
OPCORE_API void write_calls(const output& out, const dataset& data, const call_summary& calls,
                            const table_style& style = {});

/// As `opdiff`. Text lists what changed, and the other functions that hold `least_share` percent.
OPCORE_API void write_diff(const output& out, const diff_report& report,
                           table_format format = table_format::text, double least_share = 2);

/// The same text as Markdown, with the warnings, for a pull request.
OPCORE_API void write_diff_markdown(const output& out, const diff_report& report,
                                    double least_share = 2);

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/calls_writer.hpp>
#include <opcore/formats/detail/diff_writer.hpp>
#include <opcore/formats/detail/table_writer.hpp>
#include <opcore/formats/detail/text/overview.hpp>
#endif
