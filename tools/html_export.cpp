#include "html_export.hpp"

namespace opcore::tools {

void export_html(const profile_input& /*input*/, const std::string& /*output*/) {
  throw error{"this build has no HTML report"};
}

}  // namespace opcore::tools
