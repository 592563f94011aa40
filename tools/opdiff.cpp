#include "tools.hpp"

namespace opcore::tools {

int opdiff(const arguments& /*given*/) { throw error{"this build has no opdiff"}; }

}  // namespace opcore::tools
