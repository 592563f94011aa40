#pragma once

#include <opcore/base/io/file.hpp>
#include <set>

// Where sessions are kept: DIR/samples/NAME.opcore, or as OProfile keeps them, in
// DIR/samples/NAME/.
namespace opcore::detail {

inline constexpr const char* local_session_dir = "oprofile_data";
/// Also the session directory inside an archive.
inline constexpr const char* system_session_dir = "/var/lib/oprofile";

inline std::string recording_name(const std::string& session) { return session + ".opcore"; }

/// opcore's recording of a session, such as "current" or "previous".
inline std::string session_file(const std::string& session_dir,
                                const std::string& session = "current") {
  return session_dir + "/samples/" + recording_name(session);
}

/// opcore's recording of a session, or else its folder; empty if there is neither. For the rotated
/// files that may be part of it too, see `session_parts`.
inline std::string find_session(const std::string& session_dir,
                                const std::string& session = "current") {
  std::string recording = session_file(session_dir, session);
  if (exists(recording) || errno == EACCES) return recording;
  return is_directory(session_dir + "/samples/" + session) ? session_dir + "/samples/" + session
                                                           : "";
}

inline bool is_archive(const std::string& path) {
  return is_directory(path + system_session_dir + "/samples");
}

/// The top of the archive that a session is in; empty if it is in none.
inline std::string archive_of(const std::string& session) {
  const std::string path = absolute_path(session);
  const std::size_t top = path.rfind(std::string{system_session_dir} + "/samples/");
  return top == std::string::npos ? "" : path.substr(0, top);
}

/// The `.opcore` files in and below a folder, each once however many links lead to it. A folder
/// that cannot be read is an error, since the totals would silently lack its part.
inline std::vector<std::string> recordings_below(const std::string& top) {
  std::vector<std::string> found;
  std::set<std::string> seen{absolute_path(top)};
  for (std::vector<std::string> folders{top}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    if (::access(folder.c_str(), R_OK | X_OK) != 0)
      throw error{"cannot read the folder: " + errno_text(errno), folder,
                  "Make it readable, or name the other folders."};
    for (const std::string& name : list_directory(folder)) {
      std::string path = folder + (folder.ends_with('/') ? "" : "/") + name;
      const bool is_folder = is_directory(path);
      if ((is_folder ? name != "lost+found" : name.ends_with(".opcore")) &&
          seen.insert(absolute_path(path)).second)
        (is_folder ? folders : found).push_back(std::move(path));
    }
  }
  std::ranges::sort(found);
  return found;
}

/// Where reports look when they are not told.
inline std::string default_session_dir() {
  return is_directory(local_session_dir) || !is_directory(system_session_dir) ? local_session_dir
                                                                              : system_session_dir;
}

}  // namespace opcore::detail
