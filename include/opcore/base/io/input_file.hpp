#pragma once

#include <zlib.h>

#include <opcore/base/io/file_content.hpp>
#include <opcore/base/io/zstd_stream.hpp>
#include <opcore/base/limits.hpp>

namespace opcore::detail {

/// A file that the user named, ready for random access: pipes and gzip or zstd wrappers are first
/// copied to a temporary file that has no name.
class input_file {
 public:
  /// `-` is standard input.
  explicit input_file(const std::string& path)
      : name_{path == "-" ? "standard input" : path},
        data_{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)} {
    if (!data_) refuse(errno);
    origin_ = data_.status();
    if (S_ISDIR(origin_.st_mode)) refuse(EISDIR);
    if (S_ISREG(origin_.st_mode)) created_ = birth_time(data_);
    // Files in /proc call themselves regular and empty.
    if (!S_ISREG(origin_.st_mode) || origin_.st_size == 0) spool(&input_file::copy);
    const std::string magic = data_.read_at(0, 4);
    if (magic.starts_with(signature::gzip)) spool(&input_file::gunzip);
    if (zstd_stream::recognises(magic)) spool(&input_file::unzstd);
    if (const std::string mark = data_.read_at(0, 2); mark == "\xff\xfe" || mark == "\xfe\xff")
      throw error{"is UTF-16 text", name_, "Save it as UTF-8."};
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const file& data() const { return data_; }
  /// The owner and times of the file as the user named it.
  [[nodiscard]] const file_status& origin() const { return origin_; }
  /// Nanoseconds since 1970; 0 for a pipe, or where the file system does not say.
  [[nodiscard]] std::uint64_t created() const { return created_; }
  /// Whether a compressed wrapper ended early or was damaged.
  [[nodiscard]] bool cut_short() const { return cut_short_; }
  [[nodiscard]] std::string read_all() const { return data_.read_at(0, data_.size()); }

 private:
  using block = std::array<char, 65536>;

  [[noreturn]] void refuse(int cause) const {
    throw error{errno_text(cause), name_,
                cause == EACCES ? "Recordings are private. Read it as its owner, or with sudo."
                                : "Check the path."};
  }

  void spool(void (input_file::*transfer)(const file&)) {
    const std::string folder = environment("TMPDIR").empty() ? "/tmp" : environment("TMPDIR");
    std::string path = folder + "/opcore-XXXXXX";
    file temporary{::mkostemp(path.data(), O_CLOEXEC)};
    if (!temporary) no_room();
    ::unlink(path.c_str());
    (this->*transfer)(temporary);
    data_ = std::move(temporary);
  }

  [[noreturn]] void no_room() const {
    throw error{"cannot write a temporary copy: " + errno_text(errno), name_,
                "Set TMPDIR to a folder with free space."};
  }

  void put(const file& to, bytes data) const {
    if (!to.write(data)) no_room();
  }

  /// A small file must not be able to fill the disk.
  void put_unpacked(const file& to, bytes data, std::uint64_t packed_so_far) const {
    if (limit::expands_too_far(packed_so_far, to.size()))
      throw error{"grows more than 500 times as it is decompressed", name_,
                  "If it is a profile, decompress it first."};
    put(to, data);
  }

  void copy(const file& to) {
    block buffer;
    while (const auto got = data_.read_some(buffer.data(), buffer.size()))
      put(to, {buffer.data(), got});
  }

  void gunzip(const file& to) {
    ::lseek(data_.descriptor(), 0, SEEK_SET);
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> from{
        gzdopen(::fcntl(data_.descriptor(), F_DUPFD_CLOEXEC, 0), "rb"), gzclose};
    block buffer;
    for (int got = 0; (got = gzread(from.get(), buffer.data(), sizeof buffer)) > 0;)
      put_unpacked(to, {buffer.data(), static_cast<std::size_t>(got)},
                   static_cast<std::uint64_t>(gzoffset(from.get())));
    int problem = Z_OK;
    gzerror(from.get(), &problem);
    cut_short_ = problem != Z_OK;
  }

  void unzstd(const file& to) {
    zstd_stream stream;
    block buffer;
    try {
      std::uint64_t at = 0;
      while (const auto got = data_.read_at(at, buffer.data(), buffer.size())) {
        at += got;
        stream.feed({buffer.data(), got}, [&](bytes plain) { put_unpacked(to, plain, at); });
      }
      cut_short_ = !stream.finished();
    } catch (const malformed&) {
      cut_short_ = true;
    }
  }

  std::string name_;
  file data_;
  file_status origin_{};
  std::uint64_t created_ = 0;
  bool cut_short_ = false;
};

}  // namespace opcore::detail
