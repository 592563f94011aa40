#pragma once

#include <fmt/format.h>

#include <opcore/base/io/staged_file.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/formats/detail/printable.hpp>
#include <ostream>

namespace opcore::detail {

/// ANSI colours for a terminal; plain text for anything else.
struct palette {
  bool is_on = false;

  static palette for_stream(int descriptor) {
    return {::isatty(descriptor) != 0 && environment("NO_COLOR").empty() &&
            environment("TERM") != "dumb"};
  }

  [[nodiscard]] std::string paint(std::string_view code, std::string_view text) const {
    return is_on && !code.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text)
                                  : std::string{text};
  }
  [[nodiscard]] std::string bold(std::string_view text) const { return paint("1", text); }
  [[nodiscard]] std::string dim(std::string_view text) const { return paint("2", text); }
  [[nodiscard]] std::string heat(double percent, std::string_view text) const {
    return paint(percent >= 10 ? "1;31" : percent >= 1 ? "33" : "", text);
  }
};

/// Where a report goes: a stream, standard output, or a file that appears only once it is whole.
class text_sink {
 public:
  /// An empty path or `-` is standard output.
  explicit text_sink(const std::string& path = {}) {
    if (path.empty() || path == "-") {
      colours = palette::for_stream(STDOUT_FILENO);
      is_terminal = ::isatty(STDOUT_FILENO) != 0;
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
