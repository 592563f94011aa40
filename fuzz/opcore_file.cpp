// Recordings, both as they are and as bare chunks that get their right checksums here.
#include <opcore/sources/opcore/writer.hpp>

#include "target.hpp"

namespace opcore::fuzz::opcore_file_target {
namespace {

using namespace detail;

/// Bare chunks are a type, then a counted payload.
void run(bytes input) {
  if (input.starts_with(native::magic)) return report_on(input);
  byte_writer out;
  out.append(native::file_header());
  for (byte_cursor in{input}; in.remaining() > 4;) {
    native::chunk_header header{.letters = in.read<std::array<char, 4>>()};
    const std::uint64_t size = in.varint();
    const bytes payload = in.take(std::min(size, in.remaining()));
    header.stored_size = header.plain_size = static_cast<std::uint32_t>(payload.size());
    header.checksum = header.checksum_with(payload);
    out.write(header).append(payload);
  }
  report_on(out.data());
}

std::string segment() {
  catalog names;
  names.info = {.command = "./p", .host = "h", .cpu_mhz = 1000, .started = 5};
  native::writer out{names};
  const event_id clock = names.add(event{.name = "cpu-clock",
                                         .unit = weight_unit::nanoseconds,
                                         .period = 1000,
                                         .stacks = stack_method::unwound});
  const image_id program = names.add(image{.path = "/p", .build_id = "00ff"});
  const image_id kernel = names.add(image{.kind = image_kind::kernel, .path = "[kernel]"});
  const image_id generated =
      names.add(image{.kind = image_kind::anonymous, .path = "[anon]", .pid = 7});
  const task_id thread = names.add(task{7, 8, "p", program, "h", "/group"});
  const stack_id outer = names.add(stack_id::empty, {program, {0x10}});
  const stack_id inner = names.add(outer, {generated, {0x1004}});
  const std::vector<sample> samples{
      {outer, thread, clock, 0, 10, 1, 1000},
      {inner, thread, clock, 1, 2'000'000'000, 2, 2000},
      {names.add(inner, {kernel, {8}}), thread, clock, 1, 30, 1, 9, cpu_mode::kernel}};
  names.counters[counter::lost_samples] = 2;
  names.counters[counter::throttled] = 1;
  names.warn({"a cause", "A remedy."});
  out.add(samples, {{program, {"_Z1fi", {0}, 0x20}}, {kernel, {"schedule", {0}, 16}}},
          {{generated, 1, 0x1000, 16, "compiled"}});
  out.add_samples(native::type::arcs, std::span{samples}.subspan(1, 1));
  names.add(frame{program, {0x10}}, {{"inlined", "a.h", 3}, {"", "a.c", 7}});
  out.add_lines();
  out.add_calls({{.stack = inner, .task = thread, .calls = 3, .is_timed = true, .total = 30}});
  out.finish(9);
  return out.take();
}

strings seeds() {
  const std::string whole = native::file_header() + segment();
  const memory_file stored{whole};
  byte_writer bare;
  for (std::uint64_t at = native::file_header_size;
       const auto chunk = native::chunk_place::at(stored.data, at, whole.size()); at = chunk->end())
    bare.append(chunk->header.type()).counted(chunk->read(stored.data));
  return {whole, bare.data(), bare.data() + bare.data()};
}

const target registered{"opcore", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::opcore_file_target
