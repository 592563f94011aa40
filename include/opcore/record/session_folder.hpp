#pragma once

#include <sys/file.h>

#include <opcore/base/error.hpp>
#include <opcore/sources/session.hpp>

namespace opcore::detail {

/// `sudo operf` is usually followed by a plain `opreport`.
inline std::optional<uid_t> sudo_caller() {
  return ::geteuid() == 0 ? parse_number<uid_t>(environment("SUDO_UID")) : std::nullopt;
}

inline void give_to_caller(const file& created) {
  const auto user = sudo_caller();
  if (!user) return;
  const auto group = parse_number<gid_t>(environment("SUDO_GID"));
  // Some file systems have no owners, and the recording is good all the same.
  [[maybe_unused]] const int result =
      ::fchown(created.descriptor(), *user, group.value_or(static_cast<gid_t>(-1)));
}

inline file open_folder(const std::string& path, int flags = 0) {
  return file{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags)};
}

/// Under sudo the caller gets the folders that they could have made themselves. The others stay
/// root's, and open to reading.
inline void create_folder(const std::string& path, const std::string& remedy) {
  if (is_directory(path)) return;
  if (directory_of(path) != path) create_folder(directory_of(path), remedy);
  if (::mkdir(path.c_str(), 0777) != 0) {
    const int cause = errno;
    if (is_directory(path)) return;
    throw error{"cannot create the folder: " + errno_text(cause), path, remedy};
  }
  if (!sudo_caller()) return;
  const file made = open_folder(path, O_NOFOLLOW);
  const file_status parent = open_folder(path + "/..").status();
  if (parent.st_uid == sudo_caller() || (parent.st_mode & S_IWOTH) != 0)
    return give_to_caller(made);
  ::fchmod(made.descriptor(), 0755);
}

/// The sole right to change a session directory. It ends with our process, so is never stale.
class session_folder {
 public:
  explicit session_folder(std::string path) : path_{std::move(path)} {
    const std::string elsewhere = "Choose another place with --session-dir DIR.";
    create_folder(samples(), elsewhere);
    lock_ = open_folder(samples(), O_NOFOLLOW);
    if (!lock_)
      throw error{errno == ENOTDIR ? "is a symbolic link, which opcore does not write through"
                                   : errno_text(errno),
                  samples(), elsewhere};
    if (::flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw error{"another operf or opcontrol is recording there", path_,
                  "Wait for it. " + elsewhere};
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string samples() const { return path_ + "/samples"; }
  [[nodiscard]] bool holds_oprofile_session() const { return is_directory(find_session(path_)); }

  /// Removes a session in either format.
  void remove(const std::string& name) const {
    std::error_code problem;
    std::filesystem::remove_all(samples() + "/" + name, problem);
    if (!problem) std::filesystem::remove(session_file(path_, name), problem);
    if (problem)
      throw error{"cannot remove the session '" + name + "': " + problem.message(), samples(),
                  "Run this as its owner, or with sudo."};
  }

  /// The current session, if there is one, takes the place of the previous one.
  void keep_as_previous() const {
    if (holds_oprofile_session()) remove("previous");
    rename_current("previous");
  }

  /// False if there is no current session.
  // NOLINTNEXTLINE(modernize-use-nodiscard): saving is the point.
  bool save(const std::string& name) const {
    check_free(name);
    return rename_current(name);
  }

  void check_free(const std::string& name) const {
    if (name.empty() || name[0] == '.' || name == "current" ||
        name.find_first_of("/,") != std::string::npos)
      throw error{"'" + name + "' cannot name a session", "",
                  "Choose a name without slashes or commas, other than 'current'."};
    if (!find_session(path_, name).empty())
      throw error{"the session '" + name + "' already exists", path_, "Choose another name."};
  }

 private:
  // NOLINTNEXTLINE(modernize-use-nodiscard): renaming is the point.
  bool rename_current(const std::string& name) const {
    const bool is_folder = holds_oprofile_session();
    const std::string from = is_folder ? find_session(path_) : session_file(path_);
    const std::string to = is_folder ? samples() + "/" + name : session_file(path_, name);
    if (::rename(from.c_str(), to.c_str()) == 0) return true;
    if (errno == ENOENT) return false;
    throw error{"cannot keep it as the session '" + name + "': " + errno_text(errno), from,
                "Move it away, or record somewhere else."};
  }

  std::string path_;
  file lock_;
};

}  // namespace opcore::detail
