#pragma once

#include <string_view>

// The HTML report, with its style and script, as the build has put it together.
namespace opcore::html {

std::string_view text_before_data();
std::string_view text_after_data();

}  // namespace opcore::html
