#pragma once

#include <opcore/formats/output.hpp>
#include <opcore/reports/diff.hpp>

namespace opcore {

// docs/opexport.md describes each format. All need a dataset that has kept its stacks. What they
// return are warnings of their own, such as that a format holds only the first event.

/// `comm;outermost;...;leaf SAMPLES` for each distinct stack of the first event.
OPCORE_API std::vector<notice> write_folded(const output& out, const dataset& data);

/// pprof's profile.proto, in gzip. The dataset must have kept its threads.
///
///     write_pprof("cpu.pb.gz", data);
OPCORE_API std::vector<notice> write_pprof(const output& out, const dataset& data);

/// Callgrind's format, for KCachegrind and `callgrind_annotate`.
OPCORE_API std::vector<notice> write_callgrind(const output& out, const dataset& data);

/// speedscope's JSON. It needs threads, and is in order of time if the dataset has kept times.
OPCORE_API std::vector<notice> write_speedscope(const output& out, const dataset& data);

/// The first event for the Firefox Profiler. It needs threads, and for a timeline times.
OPCORE_API std::vector<notice> write_firefox(const output& out, const dataset& data);

/// The first event as an SVG flame graph: threads' names at the root, then functions.
OPCORE_API std::vector<notice> write_flame_graph(const output& out, const dataset& data);

/// A comparison as an SVG flame graph, in which only a verdict gives a colour.
OPCORE_API void write_diff_flame_graph(const output& out, const diff_report& report);

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/callgrind/writer.hpp>
#include <opcore/formats/detail/firefox/writer.hpp>
#include <opcore/formats/detail/flame/diff_writer.hpp>
#include <opcore/formats/detail/flame/writer.hpp>
#include <opcore/formats/detail/folded_writer.hpp>
#include <opcore/formats/detail/pprof_writer.hpp>
#include <opcore/formats/detail/speedscope_writer.hpp>
#endif
