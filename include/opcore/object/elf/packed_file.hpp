#pragma once

#include <opcore/object/elf/elf_file.hpp>

// Distributions compress modules and kernels whole. The content tells how, never the name.
namespace opcore::detail {

using unpacker = std::string (*)(bytes);

/// Null unless `start` is that of compressed data.
inline unpacker unpacker_for(bytes start) {
  if (start.starts_with("\x1f\x8b")) return decompress_gzip;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return decompress_zstd;
  if (start.starts_with("\xfd\x37\x7a\x58\x5a")) return decompress_xz;
  return start.starts_with("\x02\x21\x4c\x18") ? decompress_lz4 : nullptr;
}

/// The compressed part of a file: all of it, or the vmlinux inside an x86 boot image. Its offset
/// and size are in the header of the kernel's boot protocol.
inline std::pair<std::uint64_t, std::uint64_t> packed_part(const file& source) {
  const std::string header = source.read_at(0, 0x250);
  if (header.size() < 0x250 || header.starts_with(ELFMAG) || header.compare(0x202, 4, "HdrS") != 0)
    return {0, source.size()};
  const std::uint64_t start = (load<std::uint8_t>(&header[0x1f1]) + std::uint64_t{1}) * 512 +
                              load<std::uint32_t>(&header[0x248]);
  // The plain size follows the data, except with gzip, whose data ends in it.
  const std::uint64_t trailer = unpacker_for(source.read_at(start, 8)) == decompress_gzip ? 0 : 4;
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
