#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/formats/output.hpp>
#include <opcore/oprofile/specification.hpp>

namespace opcore::oprofile {

/// What the "calls" of a gmon.out are, if functions were probed. For all others they are samples.
struct gmon_calls {
  bool has_counts = false;
  std::uint64_t left_out = 0;  ///< Counted calls from other binaries, which gprof cannot show.
};

/// Writes the samples and arcs of one binary for gprof: the one that `asked` names, or else the
/// only application. It leaves out the samples of functions under `threshold` percent. The dataset
/// must have been loaded with a `symbolizer`.
OPCORE_API gmon_calls write_gmon(const output& out, const dataset& data,
                                 const specification& asked = {}, double threshold = 0);

}  // namespace opcore::oprofile

#ifndef OPCORE_COMPILED
#include <opcore/oprofile/detail/gmon_writer.hpp>
#endif
