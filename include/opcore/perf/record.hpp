#pragma once

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include <array>
#include <limits>
#include <opcore/base/address.hpp>
#include <opcore/base/byte_cursor.hpp>
#include <opcore/base/duration.hpp>
#include <opcore/base/text.hpp>
#include <opcore/model/sample.hpp>
#include <string>

namespace opcore::detail {

// Since Linux 6.19, a chain's user part may come later, in a record of its own.
inline constexpr std::uint32_t deferred_chain_record = 22;
inline constexpr std::uint64_t deferred_chain_mark = -std::uint64_t{640};

inline bool is_known_kernel_record(std::uint32_t type) {
  return type != 0 && type <= deferred_chain_record;
}

/// One whole record of a kernel ring or a perf.data file.
class record {
 public:
  static constexpr std::size_t header_size = sizeof(perf_event_header);

  /// The caller has checked that `start` holds as many bytes as its header says.
  explicit record(const char* start) : start_{start} {}

  [[nodiscard]] std::uint32_t type() const { return load<std::uint32_t>(start_); }
  [[nodiscard]] std::uint16_t misc() const { return load<std::uint16_t>(start_ + 4); }
  [[nodiscard]] std::size_t size() const { return load<std::uint16_t>(start_ + 6); }
  [[nodiscard]] unsigned cpu_mode() const { return misc() & PERF_RECORD_MISC_CPUMODE_MASK; }
  [[nodiscard]] bytes whole() const { return {start_, size()}; }
  [[nodiscard]] bytes body() const { return {start_ + header_size, size() - header_size}; }

 private:
  const char* start_;
};

inline thread_state state_after_switch(record raw) {
  if ((raw.misc() & PERF_RECORD_MISC_SWITCH_OUT) == 0) return thread_state::running;
  return (raw.misc() & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? thread_state::runnable
                                                                 : thread_state::blocked;
}

/// A range of memory that a process or the kernel has mapped.
struct mapping_record {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::uint64_t time = 0;
  runtime_address start{};
  std::uint64_t length = 0;
  file_offset offset{};
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::string build_id{};
  std::string path{};
  bool executable = true;
  bool deleted = false;

  /// Takes the path as the kernel writes it.
  void set_path(std::string_view text) {
    constexpr std::string_view suffix = " (deleted)";
    deleted = text.ends_with(suffix);
    path = text.substr(0, text.size() - (deleted ? suffix.size() : 0));
  }
};

/// Whether the 24 bytes that identify a mapping's file are a build id, and not a device and inode.
///
/// The record's flag is not enough. Once one event has asked for build ids, many kernels leave the
/// flag set in the records of other events, which did not. perf also writes such records itself:
/// without a time for running processes, and with a full id of 20 bytes in `perf inject`. In that
/// place a device has its major number, and no disk's is 20.
inline bool has_build_id(record raw, bytes identity, std::uint64_t time,
                         const perf_event_attr& writer) {
  if ((raw.misc() & PERF_RECORD_MISC_MMAP_BUILD_ID) == 0) return false;
  const std::uint32_t size = byte_cursor{identity}.u32();
  return writer.build_id != 0 || size == 20 || (time == 0 && size != 0 && size < 20);
}

/// Decodes `PERF_RECORD_MMAP` and `PERF_RECORD_MMAP2`.
inline mapping_record decode_mapping(record raw, std::uint64_t time,
                                     const perf_event_attr& writer) {
  byte_cursor in{raw.body()};
  mapping_record mapped{
      .pid = in.read<std::int32_t>(), .tid = in.read<std::int32_t>(), .time = time};
  mapped.start = {in.u64()};
  mapped.length = in.u64();
  mapped.offset = {in.u64()};
  mapped.executable = (raw.misc() & PERF_RECORD_MISC_MMAP_DATA) == 0;
  if (raw.type() == PERF_RECORD_MMAP2) {
    byte_cursor identity{in.take(24)};
    if (has_build_id(raw, identity.rest(), time, writer)) {
      const std::size_t size = identity.u8();
      mapped.build_id = to_hex(identity.seek(4).take(std::min<std::size_t>(size, 20)));
    } else {
      const auto [major_number, minor_number] = identity.read<std::array<std::uint32_t, 2>>();
      mapped.device = makedev(major_number, minor_number);
      mapped.inode = identity.u64();
    }
    in.skip(8);
  }
  mapped.set_path(in.c_string());
  return mapped;
}

/// What the kernel says of a counter. With more events than counters they take turns, and each is
/// running for only part of the nanoseconds for which it is enabled.
struct counter_reading {
  std::uint64_t count = 0;
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;

  /// Adds the same thread's counter on another kind of core. Both are enabled all the time, and
  /// each runs only while the thread is on its kind.
  void add_core_kind(const counter_reading& other) {
    count += other.count;
    enabled = std::max(enabled, other.enabled);
    running += other.running;
  }

  [[nodiscard]] counter_reading since(const counter_reading& before) const {
    return {excess(count, before.count), excess(enabled, before.enabled),
            excess(running, before.running)};
  }

  /// The count if it had been running all the time.
  [[nodiscard]] std::uint64_t scaled() const {
    if (running == 0 || running >= enabled) return count;
    constexpr auto largest = std::numeric_limits<std::uint64_t>::max();
    const long double estimate = static_cast<long double>(count) * enabled / running + 0.5L;
    return estimate < largest ? static_cast<std::uint64_t>(estimate) : largest;
  }
};

}  // namespace opcore::detail
