#pragma once

#include <opcore/perf/record_queue.hpp>
#include <opcore/record/cpu_time/unsampled_time.hpp>
#include <opcore/record/probes/probing.hpp>
#include <opcore/record/wall/wall_recorder.hpp>

namespace opcore::detail {

/// Puts the records of all rings in order of time, and hands each to whoever it is for.
class record_router {
 public:
  record_router(event_table& events, probing* probes) : events_{events}, probes_{probes} {}

  /// Takes over `buffer`, and may leave a used one in its place. With `may_overlap`, one thread can
  /// have two events of a kind.
  void enqueue(std::string& buffer, bool may_overlap, catalog& catalog) {
    for (bytes records = buffer; !records.empty();
         records.remove_prefix(record{records.data()}.size())) {
      try {
        const record raw{records.data()};
        const event_table::entry& writer = writer_of(raw);
        if (!may_overlap || !is_second_copy(raw, writer))
          queue_.add(event_table::time_of(raw, writer.attr), raw);
      } catch (const malformed&) {
        ++catalog.counters[counter::damaged_records];
      }
    }
    queue_.keep(buffer);
  }

  /// `wall` and `unsampled` may be null.
  void release(std::uint64_t limit, recording_segment& segment, wall_recorder* wall,
               unsampled_time* unsampled) {
    queue_.release(limit, [&](record raw, std::uint64_t time) {
      if (unsampled != nullptr && raw.type() != PERF_RECORD_SAMPLE) unsampled->observe(raw, time);
      if (wall == nullptr && probes_ == nullptr) return segment.builder.add(raw, time);
      const event_table::entry& writer = writer_of(raw);
      if (wall != nullptr) wall->observe(raw, writer, time);
      // Its other records are about every process of the machine.
      if (writer.serves == event_table::purpose::wake_ups && raw.type() != PERF_RECORD_LOST) return;
      if (probes_ != nullptr && raw.type() == PERF_RECORD_FORK) {
        const auto [pid, parent] = byte_cursor{raw.body()}.read<std::array<std::int32_t, 2>>();
        if (pid != parent) probes_->note_new_process(parent, segment.catalog);
      }
      if (raw.type() != PERF_RECORD_SAMPLE || writer.event) return segment.builder.add(raw, time);
      if (writer.serves == event_table::purpose::probe) add_hit(raw, writer, segment);
    });
    segment.builder.settle();
  }

 private:
  const event_table::entry& writer_of(record raw) {
    const event_table::entry* writer = events_.writer_of(raw);
    if (writer == nullptr) throw malformed{"a record of an unknown event"};
    return *writer;
  }

  /// A thread that started while we attached may be sampled by two events. The first one counts.
  bool is_second_copy(record raw, const event_table::entry& writer) {
    if (raw.type() != PERF_RECORD_SAMPLE) return false;
    const sample_record sampled = decode_sample(raw, writer.attr, false);
    return first_sampler_.try_emplace({sampled.user.tid, sampled.cpu, &writer}, sampled.id)
               .first->second != sampled.id;
  }

  void add_hit(record raw, const event_table::entry& writer, recording_segment& segment) {
    const sample_record sampled = decode_sample(raw, writer.attr, true);
    process_tracker& tracker = segment.builder.tracker();
    auto& thread = tracker.thread_of(sampled.user.pid, sampled.user.tid, sampled.cgroup);
    ++segment.catalog.counters[counter::probe_hits];
    probes_->hit(writer.probe, sampled, thread.owner->space, tracker.task_of(thread), segment);
  }

  event_table& events_;
  probing* probes_;
  record_queue queue_;
  std::map<std::tuple<pid_t, int, const event_table::entry*>, std::uint64_t> first_sampler_;
};

}  // namespace opcore::detail
