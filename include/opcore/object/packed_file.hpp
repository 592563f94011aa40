#pragma once

#include <opcore/object/elf_file.hpp>

// Distributions compress modules and kernels whole. The content tells how, never the name.
namespace opcore::detail {

inline constexpr std::size_t largest_unpacked = std::size_t{2} << 30U;

inline std::string unpack_gzip(bytes packed) {
  constexpr int gzip_wrapper = 16;
  z_stream stream{};
  if (packed.size() > largest_unpacked || inflateInit2(&stream, gzip_wrapper + MAX_WBITS) != Z_OK)
    throw malformed{"bad gzip data"};
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> guard{&stream, inflateEnd};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string plain;
  int state = Z_OK;
  while (state == Z_OK && plain.size() < largest_unpacked) {
    plain.resize(std::max<std::size_t>(2 * plain.size(), 65536));
    stream.next_out = reinterpret_cast<Bytef*>(plain.data()) + stream.total_out;
    stream.avail_out = static_cast<uInt>(plain.size() - stream.total_out);
    state = inflate(&stream, Z_NO_FLUSH);
    if (stream.avail_out != 0) break;
  }
  if (state != Z_STREAM_END) throw malformed{"bad gzip data"};
  plain.resize(stream.total_out);
  return plain;
}

inline std::string unpack_zstd(bytes packed) {
  std::string plain;
  zstd_stream stream;
  stream.feed(packed, [&](bytes block) {
    if (plain.append(block).size() > largest_unpacked) throw malformed{"an implausible size"};
  });
  if (!stream.finished()) throw malformed{"bad zstd data"};
  return plain;
}

/// LZ4's legacy frames, which only kernels still use: each block follows its size, and alternates
/// literal bytes with copies of earlier ones.
inline std::string unpack_lz4(bytes packed) {
  std::string plain;
  byte_cursor frame{packed};
  for (frame.skip(4); !frame.at_end();) {
    byte_cursor in{frame.take(frame.u32())};
    const auto length = [&](std::size_t start) {
      for (std::size_t more = start == 15 ? 255 : 0; more == 255; start += more) more = in.u8();
      return start;
    };
    while (!in.at_end()) {
      const unsigned token = in.u8();
      plain.append(in.take(length(token >> 4U)));
      if (in.at_end()) break;
      const std::size_t distance = in.u16();
      const std::size_t from = plain.size() - distance;
      std::size_t left = length(token & 15U) + 4;
      if (distance == 0 || distance > plain.size() || plain.size() + left > largest_unpacked)
        throw malformed{"bad LZ4 data"};
      // A copy that overlaps itself repeats a pattern, of which ever more is at hand.
      while (left > 0) {
        const std::size_t step = std::min(left, plain.size() - from);
        plain.append(plain, from, step);
        left -= step;
      }
    }
  }
  return plain;
}

using unpacker = std::string (*)(bytes);

/// Null unless `start` is that of compressed data.
inline unpacker unpacker_for(bytes start) {
  if (start.starts_with("\x1f\x8b")) return unpack_gzip;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return unpack_zstd;
  if (start.starts_with("\xfd\x37\x7a\x58\x5a")) return decompress_xz;
  return start.starts_with("\x02\x21\x4c\x18") ? unpack_lz4 : nullptr;
}

/// The compressed part of a file: all of it, or the vmlinux inside an x86 boot image. Its offset
/// and size are in the header of the kernel's boot protocol.
inline std::pair<std::uint64_t, std::uint64_t> packed_part(const file& source) {
  const std::string header = source.read_at(0, 0x250);
  if (header.size() < 0x250 || header.compare(0x202, 4, "HdrS") != 0) return {0, source.size()};
  const std::uint64_t start = (load<std::uint8_t>(&header[0x1f1]) + std::uint64_t{1}) * 512 +
                              load<std::uint32_t>(&header[0x248]);
  // The plain size follows the data, except with gzip, whose data ends in it.
  const std::uint64_t trailer = unpacker_for(source.read_at(start, 8)) == unpack_gzip ? 0 : 4;
  return {start, load<std::uint32_t>(&header[0x24c]) - trailer};
}

/// Whether `open_packed` may succeed, at no cost.
inline bool may_hold_elf(const file& source) {
  const std::string start = source.read_at(packed_part(source).first, 8);
  return start.starts_with(ELFMAG) || unpacker_for(start) != nullptr;
}

/// Opens an ELF file that may be compressed. Null if it is something else, or damaged.
inline std::unique_ptr<elf_file> open_packed(const std::string& path) try {
  file source = file::open_regular(path);
  if (!source) return nullptr;
  const auto [start, size] = packed_part(source);
  const unpacker unpack = unpacker_for(source.read_at(start, 8));
  if (unpack == nullptr) return elf_file::open(std::move(source), path);
  return elf_file::in_memory(unpack(source.read_at(start, size)), path, source.status());
} catch (const malformed&) {
  return nullptr;
}

}  // namespace opcore::detail
