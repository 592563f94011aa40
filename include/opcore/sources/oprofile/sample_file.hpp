#pragma once

#include <fmt/format.h>

#include <array>
#include <bit>
#include <opcore/base/byte_writer.hpp>
#include <opcore/base/io/file_content.hpp>
#include <opcore/sources/oprofile/abi.hpp>
#include <vector>

namespace opcore::detail::oprofile {

/// One of OProfile's sample files: a header, and a hash table of counts by position.
struct sample_file {
  static constexpr bytes magic = signature::oprofile_samples;
  static constexpr std::uint32_t oldest_version = 0x11;
  static constexpr std::uint32_t newest_version = 0x13;

  std::uint32_t cpu_type = 0;
  std::uint32_t event_code = 0;
  std::uint32_t unit_mask = 0;
  std::uint32_t period = 0;
  bool is_kernel = false;
  double cpu_mhz = 0;
  std::uint64_t image_time = 0;  ///< When the image's file was written, in seconds since 1970.
  bool callee_is_kernel = false;
  std::uint64_t anonymous_start = 0;
  std::uint64_t callee_anonymous_start = 0;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> counts{};  ///< In order of first hit.

  /// Without `layout`, that of a 64-bit machine for the file's version. Throws `malformed`.
  static sample_file parse(bytes content, const std::optional<abi>& layout) {
    if (!content.starts_with(magic))
      throw malformed{"it is not an OProfile sample file (bad magic number)"};
    const std::uint32_t stated = byte_cursor{content}.seek(4).u32();
    const bool is_swapped = layout && layout->is_big_endian();
    const std::uint32_t version = is_swapped ? __builtin_bswap32(stated) : stated;
    if (version < oldest_version || version > newest_version)
      throw malformed{fmt::format("it has version {:#x}, and opcore reads {:#x} to {:#x}", version,
                                  oldest_version, newest_version)};
    return parse_fields(content, layout                      ? *layout
                                 : version == newest_version ? abi::native()
                                                             : abi::before_1_0());
  }

  /// The file as OProfile 1.0 and later write it on a 64-bit little-endian machine.
  [[nodiscard]] std::string encode() const {
    const auto capacity =
        static_cast<std::uint32_t>(std::bit_ceil(std::max<std::size_t>(counts.size() + 1, 128)));
    byte_writer out;
    out.append(magic).write(std::array<std::uint32_t, 7>{newest_version, cpu_type, event_code,
                                                         unit_mask, period, is_kernel, 0});
    out.write(cpu_mhz).write(std::array<std::uint64_t, 4>{image_time, callee_is_kernel,
                                                          anonymous_start, callee_anonymous_start});
    out.write(
        std::array<std::uint32_t, 8>{capacity, static_cast<std::uint32_t>(counts.size() + 1)});
    out.append(std::string(16, '\0'));
    std::vector<std::uint32_t> buckets(capacity);
    std::uint32_t number = 0;
    for (const auto& [key, count] : counts) {
      const auto folded = static_cast<std::uint32_t>(key ^ key >> 32U);
      out.write(key).write(count).write(
          std::exchange(buckets[(folded ^ folded >> 8U) % capacity], ++number));
    }
    out.append(std::string(16 * (capacity - counts.size() - 1), '\0'));
    for (const std::uint32_t first : buckets) out.write(first);
    return out.data();
  }

 private:
  static sample_file parse_fields(bytes content, const abi& layout) {
    const auto number = [&](std::uint64_t base, const char* offset, std::uint64_t size) {
      std::string raw{
          byte_cursor{content}.seek(base + layout[offset]).take(std::min<std::uint64_t>(size, 8))};
      if (layout.is_big_endian()) std::ranges::reverse(raw);
      raw.resize(8);
      return load<std::uint64_t>(raw.data());
    };
    const auto word = [&](const char* offset) {
      return static_cast<std::uint32_t>(number(0, offset, 4));
    };
    sample_file file{word("offsetof_header_cpu_type"),
                     word("offsetof_header_ctr_event"),
                     word("offsetof_header_ctr_um"),
                     word("offsetof_header_ctr_count"),
                     word("offsetof_header_is_kernel") != 0,
                     std::bit_cast<double>(number(0, "offsetof_header_cpu_speed", 8)),
                     number(0, "offsetof_header_mtime", layout.time_size()),
                     word("offsetof_header_cg_to_is_kernel") != 0,
                     number(0, "offsetof_header_anon_start", 8),
                     number(0, "offsetof_header_cg_to_anon_start", 8)};
    const std::uint64_t table = layout["sizeof_struct_opd_header"];
    const std::uint64_t capacity = number(table, "offsetof_descr_size", 4);
    const std::uint64_t used = number(table, "offsetof_descr_current_size", 4);
    const std::uint64_t nodes = table + layout["sizeof_odb_descr_t"];
    const std::uint64_t node_size = layout["sizeof_odb_node_t"];
    if (used > capacity || content.size() != nodes + capacity * (node_size + 4))
      throw malformed{"it is cut short, or its size is wrong"};
    for (std::uint64_t i = 1; i < used; ++i)
      file.counts.emplace_back(number(nodes + i * node_size, "offsetof_node_key", 8),
                               number(nodes + i * node_size, "offsetof_node_value", 4));
    return file;
  }
};

}  // namespace opcore::detail::oprofile
