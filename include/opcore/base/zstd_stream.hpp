#pragma once

#include <zstd.h>

#include <memory>
#include <opcore/base/byte_cursor.hpp>
#include <string>

namespace opcore::detail {

/// Decompresses a zstd stream that arrives in pieces.
class zstd_stream {
 public:
  /// Hands everything that `input` yields to `sink`, a block at a time.
  template <class Sink>
  void feed(bytes input, Sink sink) {
    block_.resize(ZSTD_DStreamOutSize());
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    for (bool full = false; from.pos < from.size || full;) {
      ZSTD_outBuffer to{block_.data(), block_.size(), 0};
      const std::size_t before = from.pos;
      const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
      if (ZSTD_isError(result) != 0)
        throw malformed{std::string{"bad zstd data: "} + ZSTD_getErrorName(result)};
      if (from.pos > before || to.pos > 0) finished_ = result == 0;
      sink(bytes{block_.data(), to.pos});
      full = to.pos == to.size;
    }
  }

  /// Whether the input so far ends where a frame ends.
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string block_;
  bool finished_ = false;
};

/// Decompresses whole frames whose size is known.
inline void zstd_decompress(bytes input, std::size_t size, std::string& into) {
  into.resize(size);
  if (ZSTD_decompress(into.data(), size, input.data(), input.size()) != size)
    throw malformed{"bad zstd data"};
}

}  // namespace opcore::detail
