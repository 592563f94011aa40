#pragma once

#include <elf.h>
#include <zlib.h>

#include <opcore/base/io/file.hpp>
#include <opcore/base/io/zstd_stream.hpp>

// What kind of thing a file holds, by its first bytes.
namespace opcore::detail {

namespace signature {
inline constexpr bytes opcore_recording{"\x89OPCORE\n"};
inline constexpr bytes oprofile_samples{"DAE\n"};
inline constexpr bytes gzip{"\x1f\x8b"};

inline bool is_perf_data(bytes start) {
  return start.starts_with("PERFILE2") || start.starts_with("2ELIFREP") ||
         start.starts_with("PERFFILE");
}
}  // namespace signature

enum class file_content : std::uint8_t {
  recording,  ///< opcore's, perf's or OProfile's.
  binary,     ///< ELF, or the code in a jitdump.
  report,     ///< Anything else. Exports count as reports, even those that opcore can read.
};

/// The first eight bytes, from inside a gzip or zstd wrapper if there is one.
inline std::string unwrapped_start(const file& source) {
  constexpr unsigned wanted = 8;
  std::string start = source.read_at(0, wanted);
  if (!start.starts_with(signature::gzip) && !zstd_stream::recognises(start)) return start;
  std::string packed = source.read_at(0, 256U << 10U);  // More than a block of either.
  std::string plain(wanted, '\0');
  if (start.starts_with(signature::gzip)) {
    z_stream stream{};
    stream.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_in = static_cast<uInt>(packed.size());
    stream.next_out = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_out = wanted;
    constexpr int with_gzip_header = 16;
    if (inflateInit2(&stream, MAX_WBITS + with_gzip_header) == Z_OK) inflate(&stream, Z_NO_FLUSH);
    inflateEnd(&stream);
  } else {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                       ZSTD_freeDCtx};
    ZSTD_inBuffer from{packed.data(), packed.size(), 0};
    ZSTD_outBuffer to{plain.data(), plain.size(), 0};
    ZSTD_decompressStream(context.get(), &to, &from);
  }
  return plain;
}

inline file_content content_of(const file& source) {
  const std::string start = unwrapped_start(source);
  if (start.starts_with(signature::opcore_recording) || signature::is_perf_data(start) ||
      start.starts_with(signature::oprofile_samples))
    return file_content::recording;
  return start.starts_with(ELFMAG) || start.starts_with("DTiJ") ? file_content::binary
                                                                : file_content::report;
}

}  // namespace opcore::detail
