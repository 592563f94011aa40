#pragma once

#include <opcore/record/cpu_time/ledger.hpp>
#include <opcore/record/cpu_time/reader.hpp>
#include <opcore/record/cpu_time/whole_periods.hpp>
#include <opcore/record/session/counters.hpp>
#include <opcore/record/session/segment.hpp>

namespace opcore::detail {

/// Adds the CPU time that was used but not sampled to a recording, for each of its events that
/// measures time. It comes as samples of one period each, spread evenly over the time in question.
class unsampled_time {
 public:
  /// Make it when sampling starts, with the `processes` that are there.
  unsampled_time(const sampling_plan& plan, const recording_target& target,
                 const std::vector<pid_t>& processes, recording_segment& segment)
      : segment_{&segment},
        first_pid_{target.pids.front()},
        reader_{target},
        scanned_{segment.builder.samples().size()} {
    const cpu_time_snapshot start = reader_.read(processes, never);
    for (std::size_t i = 0; i < plan.events.size(); ++i) {
      const event_request& asked = plan.events[i];
      if (!measures_time(asked)) continue;
      const perf_event_attr& attr = asked.encodings.front().attr;
      cpu_time_ledger::sampling how{.cpus = cpus_to_prepare(target).size(),
                                    .hides_kernel = !asked.kernel};
      if (!is_clock(attr)) how.guessed_rate = measure_rate(attr);
      how.period = std::max<std::uint64_t>(
          attr.freq != 0 ? 1'000'000'000 / attr.sample_freq
                         : static_cast<std::uint64_t>(static_cast<double>(attr.sample_period) /
                                                      how.guessed_rate.value_or(1)),
          1);
      events_.push_back({event_id(i), how.period, asked.wants_kernel, {how, start}});
    }
  }

  /// Sees each record before the builder does, in order of time.
  void observe(record raw, std::uint64_t time) {
    byte_cursor in{raw.body()};
    const auto for_each_ledger = [&](auto visit) {
      scan_samples();
      for (timed_event& each : events_) visit(each.ledger);
    };
    if (raw.type() == PERF_RECORD_FORK) {
      const auto tid = in.seek(8).read<pid_t>();
      for_each_ledger([&](cpu_time_ledger& ledger) { ledger.start_thread(tid, time); });
    } else if (raw.type() == PERF_RECORD_COMM && (raw.misc() & PERF_RECORD_MISC_COMM_EXEC) != 0) {
      // Another thread than the leader has called exec, and takes its id.
      const auto pid = in.read<pid_t>();
      for_each_ledger([&](cpu_time_ledger& ledger) {
        if (ledger.has_exited(pid)) ledger.start_thread(pid, time);
      });
    } else if (raw.type() == PERF_RECORD_EXIT) {
      const auto ids = in.read<std::array<pid_t, 3>>();
      const task_id task = tracker().task_of(ids[0], ids[2]);
      for_each_ledger([&](cpu_time_ledger& ledger) { ledger.note_exit(ids[2], task, time); });
    } else if (raw.type() == PERF_RECORD_READ) {
      const auto tid = in.seek(4).read<pid_t>();
      const std::uint64_t total = in.u64();
      for_each_ledger([&](cpu_time_ledger& ledger) { ledger.note_time_on_cpu(tid, total); });
    }
  }

  /// Reads the threads' times, unless that would take more than a hundredth of a CPU. They are used
  /// when the records have caught up with them.
  void read_times(const event_set& events) {
    if (!waiting_) readings_.run([&] { waiting_ = read(events, now() + 50'000'000); });
  }

  /// Up to when the records must be passed on before `settle`; nothing if there is no reading.
  [[nodiscard]] std::optional<std::uint64_t> due() const {
    return waiting_ ? std::optional{waiting_->times.time} : std::nullopt;
  }

  void settle(recording_counters& counters) {
    const cpu_time_snapshot present = prepare(*std::exchange(waiting_, std::nullopt), counters);
    for (timed_event& each : events_) add_samples(each, each.ledger.settle(present));
  }

  /// Call when the events have been turned off.
  void read_last_times(const event_set& events) { last_ = read(events, never); }

  /// Call after that, when all records have been passed on.
  void finish(recording_counters& counters) {
    const cpu_time_snapshot present = prepare(std::move(last_), counters);
    for (timed_event& each : events_) {
      add_samples(each, each.ledger.close(present));
      round_off(each);
    }
  }

  /// Call before the builder's samples are taken.
  void take_note_of_samples() {
    scan_samples();
    scanned_ = 0;
  }

  /// Call before the segment's last samples are taken, and `continue_in` afterwards.
  void end_segment(std::uint64_t time) {
    scan_samples();
    for (timed_event& each : events_) {
      add_samples(each, each.ledger.forget_tasks(time));
      round_off(each);
    }
  }
  void continue_in(recording_segment& next) { segment_ = &next; }

 private:
  static constexpr std::uint64_t never = ~std::uint64_t{0};

  struct reading {
    cpu_time_snapshot times;
    std::uint64_t lost_by_kernel = 0;
  };

  struct timed_event {
    event_id id{};
    std::uint64_t period = 0;
    bool wants_kernel = true;
    cpu_time_ledger ledger;
    whole_periods parts{period};
  };

  /// An event's count in a nanosecond of a busy thread.
  static double measure_rate(const perf_event_attr& sampled) {
    perf_event_attr attr = basic_attributes(sampled.type, sampled.config);
    attr.disabled = 0;
    const file counter = open_event(attr, 0, -1);
    const std::uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    for (const std::uint64_t end = now() + 1'000'000; now() < end;) continue;
    const auto time = static_cast<double>(now(CLOCK_THREAD_CPUTIME_ID) - start);
    const auto count = static_cast<double>(read_event(counter).value_or(0));
    return count > 0 ? count / time : 1;  // On a hybrid CPU it may be another core's event.
  }

  process_tracker& tracker() { return segment_->builder.tracker(); }

  reading read(const event_set& events, std::uint64_t deadline) {
    const std::uint64_t lost = events.lost(event_table::purpose::samples);
    return {reader_.read(tracker().live_processes(), deadline), lost};
  }

  cpu_time_snapshot prepare(reading read, recording_counters& counters) {
    scan_samples();
    // Only now is it known how many of them the reserve has made good.
    const std::uint64_t lost = std::max(lost_, counters.lost_samples(read.lost_by_kernel));
    read.times.lost_samples = lost - std::exchange(lost_, lost);
    for (auto& each : read.times.threads) each.task = tracker().task_of(each.pid, each.tid);
    for (timed_event& each : events_)
      each.ledger.first_process = tracker().task_of(first_pid_, first_pid_);
    return std::move(read.times);
  }

  void scan_samples() {
    const std::vector<sample>& samples = segment_->builder.samples();
    for (; scanned_ < samples.size(); ++scanned_)
      for (timed_event& each : events_)
        if (const sample& taken = samples[scanned_]; taken.event == each.id)
          each.ledger.add_sample(segment_->catalog[taken.task].tid, taken.task, taken.weight);
  }

  void add_samples(timed_event& of, const std::vector<cpu_time_ledger::charge>& charges) {
    for (const cpu_time_ledger::charge& each : charges)
      if (each.cause != unsampled_cause::kernel || of.wants_kernel) add_samples(of, each);
  }

  void add_samples(timed_event& of, const cpu_time_ledger::charge& charged) {
    catalog& catalog = segment_->catalog;
    sample made{
        .stack = unsampled_stack(catalog, charged.cause),
        .task = charged.task,
        .event = of.id,
        .mode = charged.cause == unsampled_cause::kernel ? cpu_mode::kernel : cpu_mode::user};
    const std::uint64_t pieces = (charged.time + of.period - 1) / of.period;
    const std::uint64_t step = (charged.until - charged.from) / pieces;
    for (std::uint64_t i = 0; i < pieces; ++i) {
      const std::uint64_t length = std::min(of.period, charged.time - i * of.period);
      const std::uint64_t time = charged.from + i * step + step / 2;
      made.time = excess(time, segment_->builder.origin());
      made.weight = length;
      of.parts.add(catalog, made, [&](const sample& each) { emit(of, each); });
    }
  }

  /// Takes a weight in nanoseconds.
  void emit(const timed_event& of, sample made) {
    const catalog& catalog = segment_->catalog;
    made.weight = static_cast<std::uint64_t>(static_cast<double>(made.weight) * of.ledger.rate());
    // Lost samples have a counter of their own.
    if (is_lost(catalog, catalog[catalog.leaf(made.stack)])) made.count = 0;
    segment_->builder.samples().push_back(made);
    scanned_ = segment_->builder.samples().size();
  }

  void round_off(timed_event& of) {
    of.parts.finish([&](const sample& each) { emit(of, each); });
  }

  recording_segment* segment_;
  pid_t first_pid_;
  cpu_time_reader reader_;
  std::vector<timed_event> events_;
  std::optional<reading> waiting_;
  reading last_;
  cpu_throttle readings_{100};
  std::uint64_t lost_ = 0;
  std::size_t scanned_;  // Of the builder's samples.
};

}  // namespace opcore::detail
