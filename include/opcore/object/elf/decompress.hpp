#pragma once

#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>

#include <array>
#include <opcore/base/io/zstd_stream.hpp>
#include <opcore/base/large_buffer.hpp>
#include <opcore/base/limits.hpp>

// All of these work on whole buffers, and throw `malformed`.
namespace opcore::detail {

/// ELFCOMPRESS_ZSTD, which older headers lack.
inline constexpr std::uint32_t elf_compress_zstd = 2;

inline void check_growth(bytes packed, std::uint64_t plain_size) {
  constexpr std::uint64_t largest = 2048 * limit::mebibyte;
  if (plain_size > largest || limit::expands_too_far(packed.size(), plain_size))
    throw malformed{"an implausible size"};
}

/// libdeflate takes less than half of zlib's time, and inflating is most of a report with lines.
inline auto make_inflater() {
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> made{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  if (!made) throw std::bad_alloc{};
  return made;
}

/// The content of a compressed ELF section, given what follows its compression header.
inline std::string decompress_section(bytes packed, bool is_zstd, std::uint64_t size) {
  constexpr std::uint64_t best_plausible_ratio = 1100;  // zlib cannot pass 1032.
  if (size / best_plausible_ratio > packed.size() + 1024) throw malformed{"an implausible size"};
  std::string plain;
  reserve_large(plain, size);
  if (is_zstd) {
    zstd_decompress(packed, size, plain);
    return plain;
  }
  plain.resize(size);
  if (libdeflate_zlib_decompress(make_inflater().get(), packed.data(), packed.size(), plain.data(),
                                 size, nullptr) != LIBDEFLATE_SUCCESS)
    throw malformed{"bad zlib data"};
  return plain;
}

inline std::string decompress_gzip(bytes packed) {
  const auto inflater = make_inflater();
  // The stated size would be at the end, but padding may follow it.
  for (std::size_t room = 8 * packed.size() + 1;; room *= 2) {
    check_growth(packed, room / 2);
    std::string plain(room, '\0');
    std::size_t size = 0;
    const libdeflate_result result = libdeflate_gzip_decompress(
        inflater.get(), packed.data(), packed.size(), plain.data(), room, &size);
    if (result == LIBDEFLATE_SUCCESS) return std::move(plain.erase(size));
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE) throw malformed{"bad gzip data"};
  }
}

inline std::string decompress_zstd(bytes packed) {
  std::string plain;
  zstd_stream stream;
  stream.feed(packed, [&](bytes block) { check_growth(packed, plain.append(block).size()); });
  if (!stream.finished()) throw malformed{"bad zstd data"};
  return plain;
}

/// LZ4's legacy frames, which only kernels still use: each block follows its size.
inline std::string decompress_lz4(bytes packed) {
  constexpr int block_size = 8 * limit::mebibyte;
  const auto block = std::make_unique_for_overwrite<std::array<char, block_size>>();
  std::string plain;
  byte_cursor in{packed};
  for (in.skip(4); !in.at_end();) {
    const bytes next = in.take(in.u32());
    const int size = next.size() > LZ4_COMPRESSBOUND(block_size)
                         ? -1
                         : LZ4_decompress_safe(next.data(), block->data(),
                                               static_cast<int>(next.size()), block_size);
    if (size < 0) throw malformed{"bad LZ4 data"};
    check_growth(packed, plain.append(block->data(), size).size());
  }
  return plain;
}

inline std::string decompress_xz(bytes packed) {
  lzma_stream stream{};
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> guard{&stream, lzma_end};
  lzma_ret state = lzma_stream_decoder(&stream, 512 * limit::mebibyte, 0);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string plain;
  while (state == LZMA_OK && stream.total_out == plain.size()) {
    check_growth(packed, plain.size());
    plain.resize(std::max<std::size_t>(2 * plain.size(), 65536));
    stream.next_out = reinterpret_cast<std::uint8_t*>(plain.data()) + stream.total_out;
    stream.avail_out = plain.size() - stream.total_out;
    state = lzma_code(&stream, LZMA_FINISH);
  }
  if (state != LZMA_STREAM_END) throw malformed{"bad xz data"};
  plain.resize(stream.total_out);
  return plain;
}

}  // namespace opcore::detail
