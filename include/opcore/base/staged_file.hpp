#pragma once

#include <sys/random.h>

#include <opcore/base/file.hpp>

namespace opcore::detail {

/// A new file that takes its name only when `publish` is called, so a failure leaves what was
/// there before. A symbolic link at that name is replaced, never followed.
class staged_file {
 public:
  staged_file(const std::string& path, mode_t permissions) : path_{path}, name_{path} {
    file_status status{};
    const bool is_there = ::lstat(path_.c_str(), &status) == 0;
    if (is_there && S_ISDIR(status.st_mode)) fail(EISDIR);
    // Devices and pipes, such as /dev/null and /dev/stdout, are written in place.
    const bool is_own_stream =
        path_ == "/dev/stdout" || path_ == "/dev/stderr" || path_.starts_with("/dev/fd/");
    if (is_own_stream || (is_there && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))) {
      data_ = file{::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY |
                                             (is_own_stream ? 0 : O_NOFOLLOW))};
      if (!data_) fail(errno);
    } else {
      // What was private stays so.
      stage(is_there ? permissions & (status.st_mode | S_IRWXU) : permissions);
    }
  }

  /// For the file `path` in its `folder`, which is open and stays so. Whatever is there is
  /// replaced.
  staged_file(int folder, const std::string& path, mode_t permissions)
      : path_{path}, folder_{folder}, name_{base_name(path)} {
    stage(permissions);
  }

  staged_file(const staged_file&) = delete;
  staged_file& operator=(const staged_file&) = delete;
  ~staged_file() {
    if (is_staged() && has_name_) ::unlinkat(folder_, staging_.c_str(), 0);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const file& data() const { return data_; }
  [[nodiscard]] bool is_staged() const { return !staging_.empty(); }

  void write(std::string_view content) const {
    if (!data_.write(content)) fail(errno);
  }

  /// Writing may go on afterwards.
  void publish() {
    if (!is_staged()) return;
    has_name_ = has_name_ || ::linkat(AT_FDCWD, own_link().c_str(), folder_, staging_.c_str(),
                                      AT_SYMLINK_FOLLOW) == 0;
    if (!has_name_ || ::renameat(folder_, staging_.c_str(), folder_, name_.c_str()) != 0)
      fail(errno);
    staging_.clear();
  }

 private:
  /// Where the file system can, the file has no name at first, so even a kill leaves nothing
  /// behind.
  void stage(mode_t permissions) {
    std::array<char, 6> random{};
    if (::getrandom(random.data(), random.size(), 0) < 0) fail(errno);
    const std::string place = directory_of(name_);
    staging_ = place + "/.opcore-" + to_hex({random.data(), random.size()});
    data_ = file{::openat(folder_, place.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, permissions)};
    has_name_ = !data_ || !exists(own_link());
    if (has_name_)
      data_ = file{::openat(folder_, staging_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            permissions)};
    if (!data_) fail(errno);
  }

  [[nodiscard]] std::string own_link() const {
    return "/proc/self/fd/" + std::to_string(data_.descriptor());
  }

  [[noreturn]] void fail(int cause) const {
    const bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    throw error{"cannot write: " + errno_text(cause), path_,
                is_full ? "Make room, or write somewhere else."
                        : "Choose a file in a folder that you may write to."};
  }

  std::string path_;
  int folder_ = AT_FDCWD;
  std::string name_;  // From `folder_`, as is `staging_`.
  std::string staging_;
  bool has_name_ = false;
  file data_;
};

}  // namespace opcore::detail
