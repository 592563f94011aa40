#pragma once

#include <libdeflate.h>

#include <opcore/base/byte_writer.hpp>
#include <opcore/base/io/file_content.hpp>
#include <opcore/base/io/zstd_stream.hpp>
#include <opcore/base/limits.hpp>
#include <span>

// The outer layer of an opcore recording. docs/file-format.md is its specification.
namespace opcore::detail::native {

inline constexpr bytes magic = signature::opcore_recording;
inline constexpr std::uint32_t version = 1;
inline constexpr std::size_t file_header_size = 12;

/// A type that starts with a lower-case letter may be skipped by a reader that does not know it.
namespace type {
inline constexpr bytes segment = "SEGM";
inline constexpr bytes events = "EVNT";
inline constexpr bytes images = "IMAG";
inline constexpr bytes symbols = "SYMS";
inline constexpr bytes loads = "LOAD";
inline constexpr bytes tasks = "TASK";
inline constexpr bytes frames = "FRAM";
inline constexpr bytes stacks = "STAK";
inline constexpr bytes samples = "SMPL";
inline constexpr bytes arcs = "arcs";
inline constexpr bytes calls = "call";
inline constexpr bytes code = "code";
inline constexpr bytes lines = "line";
inline constexpr bytes idle_tasks = "idle";
inline constexpr bytes wakers = "wake";
inline constexpr bytes heap_sizes = "live";
inline constexpr bytes counters = "cntr";
inline constexpr bytes warnings = "warn";
inline constexpr bytes end = "done";
}  // namespace type

struct chunk_header {
  std::array<char, 4> letters{};
  std::uint32_t stored_size = 0;
  std::uint32_t plain_size = 0;  ///< Equal to `stored_size` if the payload is not compressed.
  std::uint32_t checksum = 0;

  friend bool operator==(const chunk_header&, const chunk_header&) = default;

  [[nodiscard]] bytes type() const { return {letters.data(), letters.size()}; }
  [[nodiscard]] bool is_optional() const { return letters[0] >= 'a' && letters[0] <= 'z'; }

  [[nodiscard]] std::uint32_t checksum_with(bytes stored) const {
    const std::uint32_t head = libdeflate_crc32(0, this, offsetof(chunk_header, checksum));
    return stored.empty() ? head : libdeflate_crc32(head, stored.data(), stored.size());
  }
};

inline std::string file_header() { return byte_writer{}.append(magic).write(version).data(); }

class chunk_packer {
 public:
  /// Each of the `cuts`, which rise, ends a block. Unlike parts compress better apart.
  void append(byte_writer& out, bytes type, bytes plain, std::span<const std::size_t> cuts = {}) {
    const bytes packed = compress(plain, cuts);
    const bytes stored = !packed.empty() && packed.size() < plain.size() ? packed : plain;
    chunk_header header{.stored_size = static_cast<std::uint32_t>(stored.size()),
                        .plain_size = static_cast<std::uint32_t>(plain.size())};
    type.copy(header.letters.data(), header.letters.size());
    header.checksum = header.checksum_with(stored);
    out.write(header).append(stored);
  }

 private:
  /// Empty if it would not be shorter.
  bytes compress(bytes plain, std::span<const std::size_t> cuts) {
    constexpr int level = 5;
    ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setPledgedSrcSize(context_.get(), plain.size());
    packed_.resize(plain.size());
    ZSTD_outBuffer to{packed_.data(), packed_.size(), 0};
    ZSTD_inBuffer from{plain.data(), 0, 0};
    const auto put = [&](std::size_t end, ZSTD_EndDirective how) {
      from.size = end;
      return ZSTD_compressStream2(context_.get(), &to, &from, how) == 0;
    };
    for (const std::size_t each : cuts)
      if (!put(each, ZSTD_e_flush)) return {};
    return put(plain.size(), ZSTD_e_end) ? bytes{packed_.data(), to.pos} : bytes{};
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string packed_;
};

/// A chunk whose bytes are all in the file.
struct chunk_place {
  chunk_header header;
  std::uint64_t payload_at = 0;

  friend bool operator==(const chunk_place&, const chunk_place&) = default;

  [[nodiscard]] std::uint64_t end() const { return payload_at + header.stored_size; }

  /// Nothing if the file ends inside the chunk. Throws `malformed`.
  static std::optional<chunk_place> at(const file& source, std::uint64_t offset,
                                       std::uint64_t file_size) {
    const std::string raw = source.read_at(offset, sizeof(chunk_header));
    if (raw.size() < sizeof(chunk_header)) return std::nullopt;
    const chunk_place found{load<chunk_header>(raw.data()), offset + sizeof(chunk_header)};
    if (std::max(found.header.stored_size, found.header.plain_size) > limit::chunk_size)
      throw malformed{"a chunk is larger than 16 MiB"};
    return found.end() <= file_size ? std::optional{found} : std::nullopt;
  }

  /// Throws `malformed`.
  [[nodiscard]] std::string read_stored(const file& source) const {
    std::string stored = source.read_at(payload_at, header.stored_size);
    if (header.checksum_with(stored) != header.checksum)
      throw malformed{"a chunk's checksum is wrong"};
    return stored;
  }

  /// The plain payload. Throws `malformed`.
  [[nodiscard]] std::string read(const file& source) const {
    std::string stored = read_stored(source);
    if (header.stored_size == header.plain_size) return stored;
    std::string plain;
    zstd_decompress(stored, header.plain_size, plain);
    return plain;
  }
};

}  // namespace opcore::detail::native
