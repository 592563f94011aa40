#pragma once

#include <opcore/reports/annotate.hpp>

namespace opcore {

struct browser_options {
  any_disassembler decoder{};  ///< Without one there is source, but no assembly.
  source_search sources{};
  inlined_frames inlines = inlined_frames::hidden;  ///< To begin with.
  /// When one of these files changes, the profile is loaded again.
  std::vector<std::string> watched{};
};

}  // namespace opcore
