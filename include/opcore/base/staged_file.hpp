#pragma once

#include <sys/random.h>

#include <opcore/base/file.hpp>

namespace opcore::detail {

/// A new file that takes its name only when `publish` is called, so a failure leaves what was
/// there before. A symbolic link at that name is replaced, never followed.
class staged_file {
 public:
  staged_file(std::string path, mode_t permissions) : path_{std::move(path)} {
    file_status status{};
    const bool is_there = ::lstat(path_.c_str(), &status) == 0;
    if (is_there && S_ISDIR(status.st_mode)) fail(EISDIR);
    // Devices and pipes, such as /dev/null and /dev/stdout, are written in place.
    const bool is_own_stream =
        path_ == "/dev/stdout" || path_ == "/dev/stderr" || path_.starts_with("/dev/fd/");
    if (is_own_stream || (is_there && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))) {
      data_ = file{::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY |
                                             (is_own_stream ? 0 : O_NOFOLLOW))};
    } else {
      std::array<char, 6> random{};
      if (::getrandom(random.data(), random.size(), 0) < 0) fail(errno);
      staging_ = directory_of(path_) + "/.opcore-" + to_hex({random.data(), random.size()});
      data_ = file{::open(staging_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions)};
    }
    if (!data_) fail(errno);
  }
  staged_file(const staged_file&) = delete;
  staged_file& operator=(const staged_file&) = delete;
  ~staged_file() {
    if (is_staged()) ::unlink(staging_.c_str());
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const file& data() const { return data_; }
  [[nodiscard]] bool is_staged() const { return !staging_.empty(); }

  void write(std::string_view content) const {
    if (!data_.write(content)) fail(errno);
  }

  /// Writing may go on afterwards.
  void publish() {
    if (is_staged() && ::rename(staging_.c_str(), path_.c_str()) != 0) fail(errno);
    staging_.clear();
  }

 private:
  [[noreturn]] void fail(int cause) const {
    const bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    throw error{"cannot write: " + errno_text(cause), path_,
                is_full ? "Make room, or write somewhere else."
                        : "Choose a file in a folder that you may write to."};
  }

  std::string path_;
  std::string staging_;
  file data_;
};

}  // namespace opcore::detail
