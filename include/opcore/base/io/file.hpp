#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <opcore/base/error.hpp>
#include <opcore/base/large_buffer.hpp>
#include <opcore/base/stop_request.hpp>
#include <opcore/base/text.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace opcore::detail {

using file_status = struct stat;

/// Writes all of `data`, or leaves the cause in errno. That is EINTR if a reader has stalled and
/// we were asked to stop.
inline bool write_all(int descriptor, std::string_view data) {
  file_status status{};
  const bool must_not_block =
      stop_request::is_deferred() && ::fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode);
  // Others may share the descriptor, so it stays blocking. A pipe with room takes this much at
  // once.
  const std::size_t most = must_not_block ? PIPE_BUF : data.size();
  while (!data.empty()) {
    if (must_not_block && !stop_request::wait_for_room(descriptor)) return false;
    const auto written = ::write(descriptor, data.data(), std::min(data.size(), most));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    data.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

/// Owns a file descriptor. Files are read, not mapped: a file that shrinks must not kill us.
class file {
 public:
  file() = default;
  explicit file(int descriptor) : descriptor_{descriptor} {}
  file(file&& other) noexcept : descriptor_{std::exchange(other.descriptor_, -1)} {}
  file& operator=(file&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~file() {
    const int saved = errno;
    if (descriptor_ >= 0) ::close(descriptor_);
    errno = saved;
  }

  /// Opens a regular file, or leaves the cause in errno. Paths come from recordings and other
  /// processes, so a device or FIFO at the path is never opened.
  static file open_regular(const std::string& path, int flags = 0) {
    file_status status{};
    if (::stat(path.c_str(), &status) != 0) return {};
    if (!S_ISREG(status.st_mode)) {
      errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
      return {};
    }
    return file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags)};
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// The link in /proc that leads to this very file.
  [[nodiscard]] std::string own_link() const {
    return "/proc/self/fd/" + std::to_string(descriptor_);
  }

  [[nodiscard]] file_status status() const {
    file_status status{};
    ::fstat(descriptor_, &status);
    return status;
  }

  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }

  /// Fills as much of `into` as the file holds at `offset`.
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t size) const {
    std::size_t done = 0;
    while (done < size) {
      const auto got =
          ::pread(descriptor_, into + done, size - done, static_cast<off_t>(offset + done));
      if (got < 0 && errno == EINTR) continue;
      if (got <= 0) break;
      done += static_cast<std::size_t>(got);
    }
    return done;
  }

  /// Up to `count` bytes. A count from a damaged header allocates no more than the file holds.
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::uint64_t count) const {
    if (count > 65536) count = std::min(count, size() - std::min(offset, size()));
    std::string data;
    reserve_large(data, count);
    data.resize(count);
    data.resize(read_at(offset, data.data(), data.size()));
    return data;
  }

  /// The next bytes of a stream; none at its end.
  std::size_t read_some(char* into, std::size_t size) const {
    for (;;) {
      const auto got = ::read(descriptor_, into, size);
      if (got >= 0) return static_cast<std::size_t>(got);
      if (errno != EINTR) return 0;
    }
  }

  /// Reads to the end, which for files in /proc is the only way to learn their size.
  [[nodiscard]] std::string read_rest() const {
    std::string data;
    append_rest(data, [] { return false; });
    return data;
  }

  /// Asks `is_unwanted()` before each block.
  template <class Test>
  void append_rest(std::string& to, Test is_unwanted) const {
    std::array<char, 4096> block;
    for (std::size_t got = 1; got != 0 && !is_unwanted();) {
      got = read_some(block.data(), block.size());
      to.append(block.data(), got);
    }
  }

  [[nodiscard]] bool write(std::string_view data) const { return write_all(descriptor_, data); }

 private:
  int descriptor_ = -1;
};

inline std::optional<std::string> read_file(const std::string& path) {
  const auto opened = file::open_regular(path);
  if (!opened) return std::nullopt;
  return opened.read_rest();
}

/// The value in a one-line file of /proc or /sys; empty if it cannot be read.
inline std::string read_setting(const std::string& path) {
  return std::string{trim(read_file(path).value_or(""))};
}

inline std::string read_link(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored).string();
}

/// The names in a directory, sorted; none if it cannot be read.
inline std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry{path, problem}, end; !problem && entry != end;
       entry.increment(problem))
    names.push_back(entry->path().filename().string());
  std::sort(names.begin(), names.end());
  return names;
}

/// The relative paths of all files in and below a directory, sorted. Links are not followed.
inline std::vector<std::string> files_below(const std::string& path) {
  namespace fs = std::filesystem;
  std::vector<std::string> paths;
  std::error_code problem;
  std::error_code ignored;
  for (fs::recursive_directory_iterator
           entry{path, fs::directory_options::skip_permission_denied, problem},
       end;
       !problem && entry != end; entry.increment(problem))
    if (!entry->is_directory(ignored))
      paths.push_back(entry->path().lexically_relative(path).string());
  std::sort(paths.begin(), paths.end());
  return paths;
}

/// Without links or dots; empty if there is no such file.
inline std::string absolute_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).string();
}

inline bool is_directory(const std::string& path) {
  file_status status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

inline bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// An environment variable; empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Nanoseconds since 1970; 0 where the file system does not say.
inline std::uint64_t birth_time(const file& source) {
  struct statx more {};
  if (::statx(source.descriptor(), "", AT_EMPTY_PATH, STATX_BTIME, &more) != 0 ||
      (more.stx_mask & STATX_BTIME) == 0)
    return 0;
  return static_cast<std::uint64_t>(more.stx_btime.tv_sec) * 1'000'000'000 + more.stx_btime.tv_nsec;
}

/// The magic number of its file system, or 0.
inline std::uint32_t file_system_of(const file& source) {
  struct statfs system {};
  return ::fstatfs(source.descriptor(), &system) == 0 ? static_cast<std::uint32_t>(system.f_type)
                                                      : 0;
}

}  // namespace opcore::detail
