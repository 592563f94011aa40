#pragma once

#include <sys/resource.h>
#include <sys/utsname.h>

#include <opcore/base/io/file.hpp>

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

/// Events take a descriptor for each thread and CPU, and each binary takes one.
inline void raise_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  for (const rlim_t wanted : {std::max<rlim_t>(limit.rlim_max, 1U << 20U), limit.rlim_max})
    if (const rlimit raised{wanted, wanted}; ::setrlimit(RLIMIT_NOFILE, &raised) == 0) return;
}

/// How many more files this process may open.
inline std::size_t free_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min<rlim_t>(limit.rlim_cur, list_directory("/proc/self/fd").size());
}

}  // namespace opcore::detail
