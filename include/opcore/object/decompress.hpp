#pragma once

#include <lzma.h>
#include <zlib.h>

#include <opcore/base/zstd_stream.hpp>

namespace opcore::detail {

/// ELFCOMPRESS_ZSTD, which older headers lack.
inline constexpr std::uint32_t elf_compress_zstd = 2;

/// The content of a compressed ELF section, given what follows its compression header.
inline std::string decompress_section(bytes packed, bool is_zstd, std::uint64_t size) {
  constexpr std::uint64_t best_plausible_ratio = 1100;  // zlib cannot pass 1032.
  if (size / best_plausible_ratio > packed.size() + 1024) throw malformed{"an implausible size"};
  std::string plain;
  if (is_zstd) {
    zstd_decompress(packed, size, plain);
    return plain;
  }
  plain.resize(size);
  uLongf filled = size;
  if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &filled,
                 reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK)
    throw malformed{"bad zlib data"};
  return plain;
}

inline std::string decompress_xz(bytes packed) {
  constexpr std::uint64_t most_memory = std::uint64_t{512} << 20U;
  lzma_stream stream{};
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> guard{&stream, lzma_end};
  lzma_ret state = lzma_stream_decoder(&stream, most_memory, 0);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string plain;
  while (state == LZMA_OK && plain.size() < most_memory) {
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
