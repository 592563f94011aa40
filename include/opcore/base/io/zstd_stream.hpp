#pragma once

#include <zstd.h>

#include <memory>
#include <opcore/base/byte_cursor.hpp>
#include <string>

namespace opcore::detail {

/// Decompresses a zstd stream that arrives in pieces.
class zstd_stream {
 public:
  /// pzstd starts with a frame that is to be skipped.
  static bool recognises(bytes start) {
    const std::uint32_t magic = start.size() < 4 ? 0 : load<std::uint32_t>(start.data());
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
  }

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
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx};
  into.resize(size);
  if (ZSTD_decompressDCtx(context.get(), into.data(), size, input.data(), input.size()) != size)
    throw malformed{"bad zstd data"};
}

}  // namespace opcore::detail
