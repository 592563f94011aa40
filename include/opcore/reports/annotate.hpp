#pragma once

#include <opcore/reports/annotation.hpp>

namespace opcore {

struct annotate_options {
  bool source = true;    ///< Lines of source files, and with `assembly` those of instructions.
  bool assembly = true;  ///< Listings of the sampled functions.
  bool extras = true;    ///< Loops, inlined calls and the hottest lines.
  double threshold = 0;  ///< Percent; for functions with `assembly`, and else for files.
  /// Also the cost of the calls on each line and instruction, and the user's own files first. The
  /// dataset must have kept its stacks.
  bool calls = false;
  function_filter
      functions{};  ///< Unlike a dataset's filter, it leaves them the cost of their calls.
  std::optional<function_view> only{};  ///< Just this function, with the code inlined into it.
  source_search sources{};
  std::optional<column_set> columns{};  ///< By default there is one for each event.
};

/// Joins samples with their source files and binaries. Nothing is taken from a binary that is not
/// the one recorded. Source lines need no disassembler, but their loops do.
///
///     const annotation made = annotate(data, combined_disassembler{});
///     for (const listed_instruction& each : made.images.at(0).listings.at(0).instructions)
///       fmt::print("{:6} {}\n", each.amount[0].samples, each.decoded.text);
OPCORE_API annotation annotate(const dataset& data, const any_disassembler& decoder = {},
                               const annotate_options& options = {});

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/reports/detail/annotate/annotator.hpp>
#endif
