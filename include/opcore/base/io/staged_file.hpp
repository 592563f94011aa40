#pragma once

#include <sys/random.h>

#include <opcore/base/io/output_rules.hpp>

namespace opcore::detail {

/// For a write to an open file that has failed.
inline error write_error(int cause, const std::string& where) {
  if (cause == EINTR)
    return error{"stopped by a signal while waiting for a reader", where,
                 "Start the program that reads it, or write to a file."};
  return error{"cannot write: " + errno_text(cause), where, "Make room, or write somewhere else."};
}

/// An output. It is a new file that takes its name only when `publish` is called, so a failure
/// leaves what was there before. It replaces only what output_rules.hpp allows, which is checked
/// at once and again then. A symbolic link at that name is replaced, never followed.
class staged_file : boost::noncopyable {
 public:
  /// Devices and pipes, such as /dev/null and /dev/stdout, are written in place.
  staged_file(const std::string& path, file_content content, mode_t permissions)
      : path_{path}, name_{base_name(path)}, content_{content} {
    if (const auto stream = own_stream(path)) {
      // Opening it again could write to a file that we were given only to read.
      data_ = file{::fcntl(*stream, F_DUPFD_CLOEXEC, 0)};
      if (!data_ || (::fcntl(*stream, F_GETFL) & O_ACCMODE) == O_RDONLY)
        throw error{"is not open for writing", path_, "Redirect it, or name a file."};
      return;
    }
    folder_ = output_folder::holding(path);
    if (name_.empty()) folder_->fail(EISDIR, path_);
    const mode_t type = folder_->status_of(name_).value_or(file_status{}).st_mode;
    S_ISFIFO(type) || S_ISCHR(type) ? open_in_place(type) : stage_new(permissions);
  }

  /// For a name that the tool chose, where no device or pipe is expected.
  staged_file(const output_folder& folder, std::string name, file_content content,
              mode_t permissions)
      : path_{folder.path_of(name)}, name_{std::move(name)}, content_{content}, folder_{folder} {
    stage_new(permissions);
  }

  ~staged_file() { discard(); }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const file& data() const { return data_; }
  [[nodiscard]] bool is_staged() const { return !staging_.empty(); }

  /// The file that this one will replace; if there is none to read, errno has the cause.
  [[nodiscard]] file open_earlier() const { return folder_->open(name_, O_RDONLY); }

  /// Makes the file no more readable than `source`, a real path. Call it before any `write`.
  void quote(const std::string& source) {
    // Whoever has opened the staged file by its name would still read it after a chmod.
    if (is_staged() && has_name_ && !is_public_enough(source, read_link(data_.own_link())) &&
        (data_.status().st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      discard();
      stage(S_IRUSR | S_IWUSR);
    }
    restrict_to_readers_of(source, data_);
  }

  void write(std::string_view content) const {
    if (!data_.write(content)) throw write_error(errno, path_);
  }

  /// Writing may go on afterwards.
  void publish() {
    if (!is_staged()) return;
    check_replaceable(*folder_, name_, content_, path_);
    const auto link = [&] {
      return ::linkat(AT_FDCWD, data_.own_link().c_str(), folder_->descriptor(), staging_.c_str(),
                      AT_SYMLINK_FOLLOW) == 0;
    };
    // Only its owner may link a file, and one that quotes root's sources has become root's.
    has_name_ = has_name_ || (data_.status().st_uid == ::geteuid() ? link() : folder_->act(link));
    if (!has_name_ || !folder_->rename(staging_, *folder_, name_)) folder_->fail(errno, path_);
    staging_.clear();
  }

 private:
  /// The descriptor that a path such as /dev/stdout stands for.
  static std::optional<int> own_stream(const std::string& given) {
    const std::string path = std::filesystem::path{given}.lexically_normal().string();
    if (path == "/dev/stdin") return STDIN_FILENO;
    if (path == "/dev/stdout") return STDOUT_FILENO;
    if (path == "/dev/stderr") return STDERR_FILENO;
    const std::string folder = directory_of(path);
    if (folder != "/dev/fd" && folder != "/proc/self/fd") return std::nullopt;
    return parse_number<int>(base_name(path));
  }

  /// A blocking open of a pipe without a reader would not end on a deferred signal.
  void open_in_place(mode_t type) {
    while (!(data_ = folder_->open(name_, O_WRONLY))) {
      if (errno != ENXIO || !S_ISFIFO(type)) folder_->fail(errno, path_);
      if (stop_request::has_come()) throw write_error(EINTR, path_);
      ::poll(nullptr, 0, 20);
    }
    if (S_ISREG(data_.status().st_mode)) folder_->fail(EEXIST, path_);  // It was swapped.
    ::fcntl(data_.descriptor(), F_SETFL, 0);
  }

  void stage_new(mode_t permissions) {
    check_replaceable(*folder_, name_, content_, path_);
    // What was private stays so.
    const auto present = folder_->status_of(name_);
    stage(present ? permissions & (present->st_mode | S_IRWXU) : permissions);
  }

  /// Where the file system can, the file has no name at first, so even a kill leaves nothing
  /// behind.
  void stage(mode_t permissions) {
    std::array<char, 6> random{};
    if (::getrandom(random.data(), random.size(), 0) < 0) folder_->fail(errno, path_);
    staging_ = ".opcore-" + to_hex({random.data(), random.size()});
    const auto create = [&](const char* name, int flags) {
      return folder_->create(
          [&] { return folder_->open_as_is(name, O_WRONLY | flags, permissions); });
    };
    data_ = create(".", O_TMPFILE);
    has_name_ = !data_ || !exists(data_.own_link());
    if (has_name_) data_ = create(staging_.c_str(), O_CREAT | O_EXCL);
    if (!data_) folder_->fail(errno, path_);
  }

  void discard() const {
    if (is_staged() && has_name_) std::ignore = folder_->unlink(staging_);
  }

  std::string path_;
  std::string name_;  // In `folder_`, as is `staging_`.
  file_content content_;
  std::optional<output_folder> folder_;  // None for one of our own streams.
  std::string staging_;
  bool has_name_ = false;
  file data_;
};

}  // namespace opcore::detail
