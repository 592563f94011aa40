#pragma once

#include <fmt/format.h>

#include <opcore/base/io/staged_file.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/formats/detail/printable.hpp>
#include <opcore/formats/detail/text/fitting.hpp>
#include <opcore/formats/detail/text/palette.hpp>
#include <ostream>

namespace opcore::detail {

/// Where a report goes: a stream, standard output, or a file that appears only once it is whole.
class text_sink {
 public:
  /// An empty path or `-` is standard output.
  explicit text_sink(const std::string& path = {}) {
    if (path.empty() || path == "-") {
      colours = palette::for_stream(STDOUT_FILENO);
      is_terminal = ::isatty(STDOUT_FILENO) != 0;
      width = width_of_stream(STDOUT_FILENO);
    } else {
      file_.emplace(path, file_content::report, 0666);
    }
  }

  explicit text_sink(std::ostream& stream) : stream_{&stream} {}

  /// Makes the file no more readable than `source`, even one that the shell has opened for us.
  /// Call it before writing any of that source; for a named file, before writing anything. No
  /// output replaces that source afterwards.
  void quote(const std::string& source) {
    protected_files::add(source, protected_files::source);
    if (stream_ != nullptr) return;
    if (file_) return file_->quote(source);
    restrict_to_readers_of(source, file{::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)});
  }

  void write(std::string_view text) {
    constexpr std::size_t block_size = 65536;
    if (pending_.append(text).size() >= block_size) flush();
  }

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  void finish() {
    flush();
    if (file_) file_->publish();
  }

  palette colours;
  bool is_terminal = false;
  std::size_t width = 0;  ///< In columns; 0 if there is no limit.

 private:
  void flush() {
    if (stream_ != nullptr) {
      if (!stream_->write(pending_.data(), std::ssize(pending_)).flush())
        throw error{"cannot write to the stream"};
    } else if (file_) {
      file_->write(pending_);
    } else if (end_progress(); !write_all(STDOUT_FILENO, pending_)) {
      if (errno == EPIPE) throw closed_pipe{"is closed", "standard output"};
      throw write_error(errno, "standard output");
    }
    pending_.clear();
  }

  std::ostream* stream_ = nullptr;
  std::optional<staged_file> file_;
  std::string pending_;
};

}  // namespace opcore::detail
