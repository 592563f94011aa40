#pragma once

#include <opcore/base/file.hpp>

namespace opcore::detail {

inline constexpr const char* local_session_dir = "oprofile_data";
inline constexpr const char* system_session_dir = "/var/lib/oprofile";

/// The recording of a session, such as "current" or "previous", in a session directory.
inline std::string session_file(const std::string& session_dir,
                                const std::string& session = "current") {
  return session_dir + "/samples/" + session + ".opcore";
}

/// Where reports look when they are not told.
inline std::string default_session_dir() {
  return is_directory(local_session_dir) || !is_directory(system_session_dir) ? local_session_dir
                                                                              : system_session_dir;
}

}  // namespace opcore::detail
