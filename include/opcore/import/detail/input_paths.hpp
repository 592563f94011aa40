#pragma once

#include <opcore/sources/oprofile/reader.hpp>
#include <opcore/sources/perf_data/directory.hpp>
#include <opcore/sources/session_runs.hpp>

namespace opcore::detail {

/// The profiles that a path stands for: the current session of a session directory or an archive,
/// the main file of one of perf's directories, the recordings in and below another folder, or else
/// the path itself.
inline std::vector<std::string> resolve_input(const std::string& path) {
  if (!is_directory(path) || oprofile::session_files::is_session(path)) return {path};
  if (perf_data::is_recording_directory(path)) return {path + "/data"};
  const std::string top = is_archive(path) ? path + system_session_dir : path;
  std::vector<std::string> found = session_parts(top);
  if (found.empty() && !is_directory(top + "/samples")) found = recordings_below(top);
  if (found.empty())
    throw error{"is a folder without samples", path,
                "Name a recording, a folder of them, a session directory or an archive."};
  return found;
}

}  // namespace opcore::detail
