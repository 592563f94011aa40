#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <opcore/model/user_state.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// The fields of a `PERF_RECORD_SAMPLE` that opcore uses. Views point into the record.
struct sample_record {
  struct reading {
    std::uint64_t id = 0;
    counter_reading value{};  ///< Its times are 0 if the sample does not have them.
  };

  runtime_address ip{};
  std::uint64_t id = 0;
  std::int32_t cpu = -1;
  std::uint64_t period = 1;
  std::uint64_t cgroup = 0;  ///< 0 if it is not known.
  bool has_callchain = false;
  word_span callchain{};  ///< Kernel and user addresses, each part behind a context marker.
  boost::container::small_vector<reading, 2> readings{};
  bytes raw_data{};
  user_state user{};
  bytes after_stack{};
  std::size_t stack_size_at = 0;  ///< Where in the body the stack copy's size is; 0 if nowhere.

  /// What identifies the user part of the chain, if that is still to come.
  [[nodiscard]] std::optional<std::uint64_t> cookie() const {
    const std::size_t size = callchain.size();
    if (size < 2 || callchain[size - 2] != deferred_chain_mark) return std::nullopt;
    return callchain[size - 1];
  }
};

inline void decode_readings(byte_cursor& in, std::uint64_t format, sample_record& into) {
  constexpr std::uint64_t format_lost = 1U << 4U;  // PERF_FORMAT_LOST, since Linux 6.0
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  const std::uint64_t first = in.u64();
  const std::uint64_t enabled = (format & PERF_FORMAT_TOTAL_TIME_ENABLED) != 0 ? in.u64() : 0;
  const std::uint64_t running = (format & PERF_FORMAT_TOTAL_TIME_RUNNING) != 0 ? in.u64() : 0;
  for (std::uint64_t i = 0; i < (is_group ? first : 1); ++i) {
    const std::uint64_t value = is_group ? in.u64() : first;
    if ((format & PERF_FORMAT_ID) != 0)
      into.readings.push_back({in.u64(), {value, enabled, running}});
    if ((format & format_lost) != 0) in.skip(8);
  }
}

inline void skip_branch_stack(byte_cursor& in, std::uint64_t branch_type) {
  constexpr std::uint64_t with_counters = 1U << 19U;  // PERF_SAMPLE_BRANCH_COUNTERS, since 6.8
  const std::uint64_t count = in.u64();
  if ((branch_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) in.skip(8);
  in.take(count, sizeof(perf_branch_entry) + ((branch_type & with_counters) != 0 ? 8 : 0));
}

inline void decode_user_side(byte_cursor& in, const perf_event_attr& attr, sample_record& into) {
  user_state& user = into.user;
  if ((attr.sample_type & PERF_SAMPLE_REGS_USER) != 0) {
    if (const std::uint64_t abi = in.u64(); abi != PERF_SAMPLE_REGS_ABI_NONE) {
      user.is_64_bit = abi != PERF_SAMPLE_REGS_ABI_32;
      user.register_mask = attr.sample_regs_user;
      const auto count = static_cast<std::uint64_t>(std::popcount(attr.sample_regs_user));
      user.registers = word_span{in.take(count, 8)};
    }
  }
  if ((attr.sample_type & PERF_SAMPLE_STACK_USER) != 0) {
    user.copy_requested = true;
    into.stack_size_at = in.position();
    if (const bytes reserved = in.take(in.u64()); !reserved.empty())
      user.stack = reserved.substr(0, in.u64());
    into.after_stack = in.rest();
  }
}

/// What follows the fields of fixed size.
inline void decode_rest(byte_cursor in, const perf_event_attr& attr, bool with_stacks,
                        sample_record& into) {
  const auto has = [&](std::uint64_t field) { return (attr.sample_type & field) != 0; };
  if (has(PERF_SAMPLE_READ)) decode_readings(in, attr.read_format, into);
  if (has(PERF_SAMPLE_CGROUP) && !has(PERF_SAMPLE_AUX)) {
    const auto later = attr.sample_type & (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
    const auto back = 8 * static_cast<std::size_t>(std::popcount(later) + 1);
    into.cgroup = byte_cursor{in}.seek(in.position() + in.remaining() - back).u64();
  }
  if (!with_stacks) return;
  into.has_callchain = has(PERF_SAMPLE_CALLCHAIN);
  if (into.has_callchain) into.callchain = word_span{in.take(in.u64(), 8)};
  if (has(PERF_SAMPLE_RAW)) into.raw_data = in.take(in.u32());
  if (!has(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)) return;
  if (has(PERF_SAMPLE_BRANCH_STACK)) skip_branch_stack(in, attr.branch_sample_type);
  decode_user_side(in, attr, into);
}

/// Whether a sample's fields of fixed size are all that is needed of it, apart from its stack.
inline bool head_suffices(const perf_event_attr& attr) {
  return (attr.sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP)) == 0;
}

/// Of those fields, with the record's header.
inline std::size_t head_size(const perf_event_attr& attr) {
  constexpr std::uint64_t fixed = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                  PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
  return record::header_size +
         8 * static_cast<std::size_t>(std::popcount(attr.sample_type & fixed));
}

/// Fields come in the order that perf_event_open(2) gives. Of those after the stack copy only the
/// cgroup is used, which is found from the end.
inline sample_record decode_sample(record raw, const perf_event_attr& attr, bool with_stacks) {
  const auto has = [type = attr.sample_type](std::uint64_t field) { return (type & field) != 0; };
  byte_cursor in{raw.body()};
  sample_record sampled;
  sampled.user.pid = sampled.user.tid = -1;
  if (has(PERF_SAMPLE_IDENTIFIER)) sampled.id = in.u64();
  if (has(PERF_SAMPLE_IP)) sampled.ip = {in.u64()};
  if (has(PERF_SAMPLE_TID)) {
    sampled.user.pid = in.read<std::int32_t>();
    sampled.user.tid = in.read<std::int32_t>();
  }
  if (has(PERF_SAMPLE_TIME)) sampled.user.time = in.u64();
  if (has(PERF_SAMPLE_ADDR)) in.skip(8);
  if (has(PERF_SAMPLE_ID)) sampled.id = in.u64();
  if (has(PERF_SAMPLE_STREAM_ID)) in.skip(8);
  if (has(PERF_SAMPLE_CPU)) sampled.cpu = static_cast<std::int32_t>(in.u64());
  if (has(PERF_SAMPLE_PERIOD)) {
    sampled.period = in.u64();
  } else if (attr.freq == 0 && attr.sample_period != 0) {
    sampled.period = attr.sample_period;
  }
  if (with_stacks || !head_suffices(attr)) decode_rest(in, attr, with_stacks, sampled);
  return sampled;
}

/// Copies a sample without the part of its stack copy that the kernel left unfilled, which is
/// most of a typical one. `keep` limits the rest.
inline void append_compacted(std::string& to, record raw, const sample_record& sampled,
                             std::size_t keep) {
  const std::size_t start = to.size();
  const std::uint64_t used = std::min(sampled.user.stack.size(), keep) & ~std::uint64_t{7};
  const auto used_field = std::bit_cast<std::array<char, 8>>(used);
  to.append(raw.whole(), 0, record::header_size + sampled.stack_size_at);
  to.append(used_field.data(), used_field.size());
  if (used != 0)
    to.append(sampled.user.stack, 0, used).append(used_field.data(), used_field.size());
  to.append(sampled.after_stack);
  const auto size = static_cast<std::uint16_t>(to.size() - start);
  std::memcpy(&to[start + offsetof(perf_event_header, size)], &size, sizeof size);
}

}  // namespace opcore::detail
