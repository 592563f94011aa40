#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/formats/table_style.hpp>
#include <opcore/object/search_paths.hpp>

namespace opcore {

/// As `opreport --live`: shows a table by `keys` on standard output, and refreshes it while the
/// recording at `path` grows, or until the user leaves. Returns the recording's warnings.
OPCORE_API std::vector<notice> show_live(const std::string& path, const search_paths& search,
                                         const load_options& options,
                                         const std::vector<std::string>& keys,
                                         const table_style& style = {});

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/formats/detail/terminal/live_table.hpp>
#endif
