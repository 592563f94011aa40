#pragma once

#include <zlib.h>

#include <opcore/formats/detail/text_sink.hpp>

namespace opcore::detail {

/// Compresses what is written to it into a sink.
class gzip_sink {
 public:
  explicit gzip_sink(text_sink& out) : out_{out} {
    constexpr int gzip_window = 16 + MAX_WBITS;
    constexpr int memory_level = 8;
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc{};
  }
  gzip_sink(const gzip_sink&) = delete;
  gzip_sink& operator=(const gzip_sink&) = delete;
  ~gzip_sink() { deflateEnd(&stream_); }

  void write(std::string_view data) {
    if (pending_.append(data).size() >= block_size) compress(Z_NO_FLUSH);
  }

  /// Ends the gzip stream. The sink stays open.
  void finish() { compress(Z_FINISH); }

 private:
  static constexpr uInt block_size = 65536;

  void compress(int mode) {
    std::array<char, block_size> block;
    stream_.next_in = reinterpret_cast<Bytef*>(pending_.data());
    stream_.avail_in = static_cast<uInt>(pending_.size());
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(block.data());
      stream_.avail_out = block_size;
      deflate(&stream_, mode);
      out_.write({block.data(), block_size - stream_.avail_out});
    } while (stream_.avail_out == 0);
    pending_.clear();
  }

  text_sink& out_;
  z_stream stream_{};
  std::string pending_;
};

}  // namespace opcore::detail
