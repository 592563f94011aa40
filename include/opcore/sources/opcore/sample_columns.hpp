#pragma once

#include <array>
#include <opcore/base/byte_writer.hpp>
#include <opcore/model/sample.hpp>
#include <span>
#include <utility>
#include <vector>

// Samples are stored a field at a time, since like values compress far better side by side.
namespace opcore::detail::native {

inline constexpr std::size_t most_samples_a_chunk = 65536;
inline constexpr std::size_t column_count = 8;

struct encoded_samples {
  std::string payload;
  std::vector<std::size_t> cuts{};  ///< After the columns that are long enough to compress alone.
};

/// A time is stored as the difference from the sample before.
inline encoded_samples encode_samples(std::span<const sample> samples) {
  std::array<byte_writer, column_count> columns;
  auto& [stack, task, event, cpu, time, count, weight, flags] = columns;
  std::uint64_t last_time = 0;
  for (const sample& each : samples) {
    stack.varint(index(each.stack));
    task.varint(index(each.task));
    event.varint(index(each.event));
    cpu.signed_varint(each.cpu);
    time.signed_varint(static_cast<std::int64_t>(each.time - std::exchange(last_time, each.time)));
    count.varint(each.count);
    weight.varint(each.weight);
    flags.varint(index(each.mode) | index(each.state) << 1U | (each.lasts ? 8U : 0U));
  }
  byte_writer out;
  out.varint(samples.size());
  std::vector<std::size_t> cuts;
  for (const byte_writer& column : columns) {
    out.counted(column.data());
    if (samples.size() >= 256 && &column != &flags) cuts.push_back(out.size());
  }
  // Two more columns follow only where they say something.
  if (std::ranges::any_of(samples, [](const sample& each) {
        return each.precision != 0 || each.waker != waker_id::unknown;
      })) {
    byte_writer precision;
    byte_writer waker;
    for (const sample& each : samples) {
      precision.write(each.precision);
      waker.varint(index(each.waker));
    }
    out.counted(precision.data()).counted(waker.data());
  }
  return {out.data(), cuts};
}

/// The ids are the file's own. Throws `malformed`.
inline void decode_samples(bytes payload, std::vector<sample>& samples) {
  byte_cursor in{payload};
  const std::uint64_t size = in.varint();
  if (size > most_samples_a_chunk) throw malformed{"a chunk has too many samples"};
  std::array<byte_cursor, column_count> columns;
  for (byte_cursor& column : columns) column = byte_cursor{in.counted()};
  auto& [stack, task, event, cpu, time, count, weight, flags] = columns;
  samples.resize(size);
  std::uint64_t clock = 0;
  for (sample& each : samples) {
    clock += static_cast<std::uint64_t>(time.signed_varint());
    const std::uint64_t bits = flags.varint();
    each = {stack_id(stack.varint()),
            task_id(task.varint()),
            event_id(event.varint()),
            static_cast<std::int32_t>(cpu.signed_varint()),
            clock,
            count.varint(),
            weight.varint(),
            cpu_mode(bits & 1U),
            thread_state(bits >> 1U & 3U),
            (bits & 8U) != 0};
  }
  if (in.at_end()) return;
  byte_cursor precision{in.counted()};
  byte_cursor waker{in.counted()};
  for (sample& each : samples) {
    each.precision = precision.u8();
    each.waker = waker_id(waker.varint());
  }
}

}  // namespace opcore::detail::native
