#pragma once

#include <sys/utsname.h>

#include <opcore/base/file.hpp>
#include <string>

namespace opcore::detail {

/// What `uname` says of the machine that we run on.
inline utsname host_names() {
  utsname names{};
  ::uname(&names);
  return names;
}

/// The value of the first "KEY: VALUE" line, as /proc/cpuinfo and /proc/PID/status have them.
inline std::string_view field_of(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    auto line = take_until(text, '\n');
    if (trim(take_until(line, ':')) == key) return trim(line);
  }
  return {};
}

}  // namespace opcore::detail
