#pragma once

#include <opcore/formats/output.hpp>
#include <opcore/reports/annotate.hpp>

namespace opcore::oprofile {

/// How `opannotate` lays out what it has found.
struct annotation_output {
  bool as_json = false;
  /// If it is set, each annotated source file goes below this folder, and only the rest to `out`.
  std::string folder{};
  std::vector<std::string> command{};  ///< The opening comment repeats these words.
  std::vector<std::string> objdump_words{};
};

/// Writes what `annotate` made with `request`, as OProfile's text or as JSON. A file that quotes
/// sources is no more readable than they are. Returns all warnings, the dataset's too.
OPCORE_API std::vector<notice> write_annotation(const output& out, const annotation& made,
                                                const annotate_options& request = {},
                                                const annotation_output& form = {});

}  // namespace opcore::oprofile

#ifndef OPCORE_COMPILED
#include <opcore/oprofile/detail/annotate/annotation_impl.hpp>
#endif
