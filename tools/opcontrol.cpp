#include "tools.hpp"

namespace opcore::tools {

int opcontrol(const arguments& /*given*/) { throw error{"this build has no opcontrol"}; }

}  // namespace opcore::tools
