#pragma once

#include <sys/xattr.h>

#include <map>
#include <opcore/base/io/file_content.hpp>
#include <opcore/base/io/output_folder.hpp>

// What an output may replace, and who may read it. docs/outputs.md states these rules for users.
namespace opcore::detail {

/// The files that this command works from. They are known by inode, so by any of their names.
class protected_files {
 public:
  static constexpr const char* profile = "the profile itself, an input of this command";
  static constexpr const char* binary = "a binary of the profile";
  static constexpr const char* source = "a source file, an input of this command";
  static constexpr const char* input = "an input of this command";

  /// `role` is one of the above. `-` is standard input. A path that leads to no regular file is
  /// ignored.
  static void add(const std::string& path, const char* role) {
    if (path == "-") return add("/dev/stdin", role);
    if (file_status status{}; ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      roles_.try_emplace({status.st_dev, status.st_ino}, role);
  }

  /// For a command that we start: its standard input, and the files that its words name. A
  /// recording is often called after an argument, as in `-o fast ./program fast`, so a bare word
  /// does not protect one.
  static void add_command(const std::vector<std::string>& words) {
    add("/dev/stdin", input);
    for (const std::string& word : words) {
      const std::string path = word.substr(word.starts_with('-') ? word.find('=') + 1 : 0);
      if (&word == &words.front()) {
        if (word.find('/') != std::string::npos)
          add(path, "the program to run, a binary of the profile");
      } else if (word.find_first_of("./") != std::string::npos || !is_recording(path)) {
        add(path, input);
      }
    }
  }

  /// Null for any other file.
  static const char* role_of(const file_status& status) {
    const auto found = roles_.find({status.st_dev, status.st_ino});
    return found != roles_.end() ? found->second : nullptr;
  }

 private:
  static bool is_recording(const std::string& path) {
    const file source = file::open_regular(path);
    return source && content_of(source) == file_content::recording;
  }

  static inline std::map<std::pair<dev_t, ino_t>, const char*> roles_;
};

/// Root may write to anything, but the owner's bit still says what was meant.
inline bool is_read_only(const file_status& status) { return (status.st_mode & S_IWUSR) == 0; }

/// Why new content may not take the place of `name`; empty if it may.
inline std::string why_irreplaceable(const output_folder& folder, const std::string& name,
                                     file_content added) {
  const auto present = folder.status_of(name);
  if (!present) return {};
  // A link is replaced and what it leads to stays, but the command may know its input by that name.
  file_status target{};
  const bool has_target = ::fstatat(folder.descriptor(), name.c_str(), &target, 0) == 0;
  if (const char* role = has_target ? protected_files::role_of(target) : nullptr)
    return std::string{"is "} + role + ", which an output never replaces";
  if (S_ISLNK(present->st_mode)) return {};
  if (S_ISDIR(present->st_mode)) return "cannot write: " + errno_text(EISDIR);
  if (!S_ISREG(present->st_mode)) return "is not a regular file, so an output never replaces it";
  if (is_read_only(*present) ||
      (::faccessat(folder.descriptor(), name.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES &&
       ::geteuid() != 0))
    return "is read-only, and an output never replaces a read-only file";
  if (present->st_size == 0) return {};

  file opened = folder.open(name, O_RDONLY);
  if (!opened) opened = folder.open_as_is(name, O_RDONLY);
  if (!opened) return "cannot be read to see whether it is a recording: " + errno_text(errno);
  const file_content held = content_of(opened);
  if (held == added) return {};
  if (added == file_content::recording)
    return std::string{held == file_content::binary ? "is a binary, " : "is "} +
           "not a recording, and a recording replaces only a recording or an empty file";
  if (held == file_content::recording) return "is a recording, which a report never replaces";
  return held == file_content::binary ? "is a binary, which a report never replaces" : "";
}

/// Throws unless new content may take the place of `name`. Messages call that file `shown`.
inline void check_replaceable(const output_folder& folder, const std::string& name,
                              file_content added, const std::string& shown) {
  if (const std::string cause = why_irreplaceable(folder, name, added); !cause.empty())
    throw error{cause, shown, "Write to another file, or move this one away first."};
}

/// Whether all who can reach the file `copy` can also read `source`. Both are absolute paths
/// without links. A closed folder around the source counts, unless it is around the copy too.
inline bool is_public_enough(const std::string& source, const std::string& copy) {
  const auto gives_everyone = [](const std::string& path, mode_t rights) {
    file_status status{};
    // An access control list can shut out single users.
    return ::stat(path.c_str(), &status) == 0 && (status.st_mode & rights) == rights &&
           ::getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) <= 0;
  };
  for (std::string folder = directory_of(source);
       folder.size() > 1 && !copy.starts_with(folder + "/"); folder = directory_of(folder))
    if (!gives_everyone(folder, S_IXGRP | S_IXOTH)) return false;
  return gives_everyone(source, S_IRGRP | S_IROTH);
}

/// If `copy` is a file, closes it to those who cannot read `source`: to all but its owner, and
/// under sudo to the caller too, if only root's rights have opened the source.
inline void restrict_to_readers_of(const std::string& source, const file& copy) {
  const file_status status = copy.status();
  if (!S_ISREG(status.st_mode)) return;
  if (const auto& caller = sudo_caller(); caller && status.st_uid == caller->user) {
    const bool caller_may_read = [&] {
      const borrowed_rights rights{*caller};
      return static_cast<bool>(file::open_regular(source));
    }();
    if (!caller_may_read && ::fchown(copy.descriptor(), 0, 0) != 0)
      throw error{"only root may read it, and the output cannot be made root's", source,
                  "Write to a local file system."};
  }
  // Some file systems have no permissions.
  if (!is_public_enough(source, read_link(copy.own_link())))
    ::fchmod(copy.descriptor(), status.st_mode & S_IRWXU);
}

}  // namespace opcore::detail
