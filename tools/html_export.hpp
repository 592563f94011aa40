#pragma once

#include <string>

#include "profile_input.hpp"

namespace opcore::tools {

/// `opexport --format=html`. An empty `output` is standard output.
void export_html(const profile_input& input, const std::string& output);

}  // namespace opcore::tools
