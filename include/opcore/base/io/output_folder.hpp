#pragma once

#include <linux/magic.h>

#include <algorithm>
#include <memory>
#include <opcore/base/io/sudo_caller.hpp>

namespace opcore::detail {

/// What becomes of the folders of a path that do not exist yet.
enum class missing_folders : std::uint8_t {
  refuse,
  create,
  create_private,
  create_for_caller,  ///< Under sudo, even those that stay root's are open to reading.
};

/// An open folder that a tool writes in, and the rights to do so with. Every file that a tool
/// makes, renames or removes is reached through one.
///
/// The path is opened step by step, so nothing can be swapped in behind a check. Root follows only
/// its own links. Under sudo the caller's links are followed too, but everything behind them, and
/// everything in the caller's own folders, is done with the caller's rights.
class output_folder {
 public:
  explicit output_folder(const std::string& path, missing_folders missing = missing_folders::refuse)
      : output_folder{path, missing, path} {}

  /// The folder that the file `path` goes in.
  static output_folder holding(const std::string& path) {
    return {directory_of(path), missing_folders::refuse, path};
  }

  /// A folder inside this one, made if need be. No link is followed, whoever owns it.
  [[nodiscard]] output_folder below(std::string_view relative,
                                    missing_folders missing = missing_folders::create) const {
    output_folder inner{*this};
    for (const std::string_view part : split(relative, '/')) {
      if (part.empty() || part == ".") continue;
      const std::string name{part};
      inner.path_ = inner.path_of(name);
      if (name == "..") inner.fail(EINVAL, inner.path_);
      file next = inner.open_step(name, missing, inner.path_);
      if (S_ISLNK(next.status().st_mode))
        throw error{"is a symbolic link, which could lead out of the output folder", inner.path_,
                    "Remove it, or write somewhere else."};
      inner.enter(std::move(next), inner.path_);
    }
    return inner;
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path_of(std::string_view name) const {
    return path_ + (path_.ends_with('/') ? "" : "/") + std::string{name};
  }
  [[nodiscard]] int descriptor() const { return folder_->descriptor(); }
  /// A short path that leads to this very folder, for calls that take no descriptor.
  [[nodiscard]] std::string pinned_path() const { return folder_->own_link(); }
  [[nodiscard]] bool is_behind_callers_link() const { return !callers_link_.empty(); }

  /// Of a link itself, not of what it leads to. Nothing if there is no such name.
  [[nodiscard]] std::optional<file_status> status_of(const std::string& name) const {
    file_status found{};
    const int result =
        act([&] { return ::fstatat(descriptor(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW); });
    return result == 0 ? std::optional{found} : std::nullopt;
  }

  /// Runs `call` with the rights that hold in this folder.
  template <class Call>
  [[nodiscard]] std::invoke_result_t<Call> act(Call call) const {
    std::optional<borrowed_rights> rights;
    if (keeper_ == keeper::caller) rights.emplace(*sudo_caller());
    return call();
  }

  /// `act` for a call that makes something new, which is the caller's wherever they could have
  /// made it themselves.
  template <class Call>
  [[nodiscard]] std::invoke_result_t<Call> create(Call call) const {
    std::optional<borrowed_rights> rights;
    if (keeper_ != keeper::other) rights.emplace(*sudo_caller());
    return call();
  }

  /// Follows no link and waits for no pipe. A failure leaves its cause in errno.
  [[nodiscard]] file open(const std::string& name, int flags, mode_t permissions = 0) const {
    return act([&] { return open_as_is(name, flags, permissions); });
  }

  /// `open` with the process's own rights.
  [[nodiscard]] file open_as_is(const std::string& name, int flags, mode_t permissions = 0) const {
    return file{::openat(descriptor(), name.c_str(),
                         flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, permissions)};
  }

  /// False leaves the cause in errno.
  [[nodiscard]] bool rename(const std::string& from, const output_folder& into,
                            const std::string& to) const {
    return act([&] {
             return ::renameat(descriptor(), from.c_str(), into.descriptor(), to.c_str());
           }) == 0;
  }

  /// Removes a file, a link, or a folder with all that is in it. It need not exist.
  void remove(const std::string& name) const {
    if (unlink(name)) return;
    std::error_code problem{errno, std::generic_category()};
    if (errno == EISDIR)
      std::ignore =
          act([&] { return std::filesystem::remove_all(pinned_path() + "/" + name, problem); });
    if (problem) fail(problem.value(), path_of(name), "cannot remove it: ");
  }

  /// The same for what is not a folder. False leaves the cause in errno.
  [[nodiscard]] bool unlink(const std::string& name) const {
    return act([&] { return ::unlinkat(descriptor(), name.c_str(), 0); }) == 0 || errno == ENOENT;
  }

  /// Throws for a call that has failed here.
  [[noreturn]] void fail(int cause, const std::string& where,
                         const std::string& what = "cannot write: ") const {
    const bool is_denied = cause == EACCES || cause == EPERM;
    if (is_denied && is_behind_callers_link())
      throw error{what + errno_text(cause) + ": the symbolic link " + callers_link_ +
                      " belongs to the user who called sudo, and is followed with their rights",
                  where, "Name the folder itself, not the link."};
    throw error{what + errno_text(cause), where,
                is_denied && keeper_ == keeper::caller
                    ? "Under sudo, your own folders are written with your own rights."
                    : "Choose a folder that you may write to."};
  }

 private:
  /// Who, under sudo, may write in a folder. Without sudo it is always `other`.
  enum class keeper : std::uint8_t { caller, shared_with_caller, other };

  output_folder(const std::string& path, missing_folders missing, const std::string& shown)
      : path_{path} {
    if (!path.starts_with('/')) enter(file{::open(".", O_PATH | O_CLOEXEC)}, shown);
    int links_left = 40;  // As in the kernel.
    walk(path, missing, shown, links_left);
  }

  void walk(const std::string& path, missing_folders missing, const std::string& shown,
            int& links_left) {
    if (path.starts_with('/')) enter(file{::open("/", O_PATH | O_CLOEXEC)}, shown);
    for (const std::string_view part : split(path, '/')) {
      if (part.empty()) continue;
      const std::string name{part};
      file next = open_step(name, missing, shown);
      if (!S_ISLNK(next.status().st_mode)) {
        enter(std::move(next), shown);
        continue;
      }
      if (links_left-- == 0) fail(ELOOP, shown);
      if (::geteuid() == 0) check_owner(next, shown);
      if (::geteuid() != 0 || is_in_proc()) {
        enter(act([&] { return file{::openat(descriptor(), name.c_str(), O_PATH | O_CLOEXEC)}; }),
              shown);
      } else {
        walk(target_of(next), missing_folders::refuse, shown, links_left);
      }
    }
  }

  void check_owner(const file& link, const std::string& shown) {
    const uid_t owner = link.status().st_uid;
    if (owner == 0) return;
    const std::string place = read_link(link.own_link());
    if (!sudo_caller() || owner != sudo_caller()->user)
      throw error{"the symbolic link " + place + " belongs to another user (uid " +
                      std::to_string(owner) + "), and root does not write through it",
                  shown, "Name the folder itself, not the link."};
    callers_link_ = place;
    keeper_ = keeper::caller;
  }

  /// The text of a link such as /proc/PID/root is not where it leads.
  [[nodiscard]] bool is_in_proc() const { return file_system_of(*folder_) == PROC_SUPER_MAGIC; }

  static std::string target_of(const file& link) {
    std::string text(PATH_MAX, '\0');
    text.resize(
        std::max<ssize_t>(::readlinkat(link.descriptor(), "", text.data(), text.size()), 0));
    return text;
  }

  /// Opens whatever has that name, even a link.
  [[nodiscard]] file open_step(const std::string& name, missing_folders missing,
                               const std::string& shown) const {
    file next = open(name, O_PATH);
    if (!next && errno == ENOENT && missing != missing_folders::refuse) {
      if (!make_folder(name, missing) && errno != EEXIST)
        fail(errno, shown, "cannot create the folder: ");
      next = open(name, O_PATH);
    }
    if (!next) fail(errno, shown);
    return next;
  }

  [[nodiscard]] bool make_folder(const std::string& name, missing_folders missing) const {
    const mode_t permissions = missing == missing_folders::create_private ? 0700 : 0777;
    const bool must_be_readable =
        missing == missing_folders::create_for_caller && sudo_caller() && keeper_ == keeper::other;
    const mode_t mask = must_be_readable ? ::umask(022) : 0;
    const int result = create([&] { return ::mkdirat(descriptor(), name.c_str(), permissions); });
    if (must_be_readable) ::umask(mask);
    return result == 0;
  }

  void enter(file next, const std::string& shown) {
    if (!next) fail(errno, shown);
    const file_status status = next.status();
    if (!S_ISDIR(status.st_mode)) fail(ENOTDIR, shown);
    folder_ = std::make_shared<const file>(std::move(next));
    keeper_ = is_behind_callers_link() ? keeper::caller : keeper_of(status);
  }

  static keeper keeper_of(const file_status& folder) {
    const auto& caller = sudo_caller();
    if (!caller) return keeper::other;
    if (folder.st_uid == caller->user) return keeper::caller;
    const mode_t needed = std::ranges::count(caller->groups, folder.st_gid) != 0
                              ? S_IWGRP | S_IXGRP
                              : S_IWOTH | S_IXOTH;
    return (folder.st_mode & needed) == needed ? keeper::shared_with_caller : keeper::other;
  }

  std::string path_;
  std::shared_ptr<const file> folder_;
  std::string callers_link_;
  keeper keeper_ = keeper::other;
};

}  // namespace opcore::detail
