#pragma once

#include <opcore/perf/sample_builder.hpp>
#include <opcore/record/event_set.hpp>
#include <opcore/record/kernel_layout.hpp>
#include <opcore/record/live_code.hpp>
#include <opcore/record/ring_reader.hpp>
#include <opcore/sources/opcore/writer.hpp>

namespace opcore::detail {

/// The process to record. One that is about to call exec is recorded from then on.
struct recording_target {
  pid_t pid = whole_system;
  bool from_exec = false;
  std::string command{};
  bool separate_threads = false;  ///< Only noted in the recording, for reports.
  bool separate_cpus = false;
};

/// Samples one process and all that it starts, or the whole system, and encodes the recording.
class recorder {
 public:
  recorder(sampling_plan& plan, const recording_target& target)
      : target_{target},
        rings_{online_cpus(), plan.wanted_ring_size()},
        events_{fitted(plan, rings_), rings_, catalog_, target.from_exec},
        times_before_{process_times::of(target.pid).value_or(process_times{})} {
    builder_.set_origin(origin_);
    builder_.tracker().host = catalog_.info.host;
    if (plan.may_sample_kernel)
      for (const mapping_record& each : kernel_mappings()) builder_.map_kernel(each);
    target.from_exec || target.pid == whole_system ? events_.open_for(target.pid)
                                                   : events_.attach(target.pid);
    reader_.emplace(rings_, events_.table);
    if (target.from_exec) {
      builder_.tracker().exec(target.pid, origin_);
    } else {
      for (const pid_t pid : target.pid == whole_system ? ids_in("/proc") : std::vector{target.pid})
        describe_running_process(pid);
    }
  }

  [[nodiscard]] const catalog& names() const { return catalog_; }
  [[nodiscard]] std::uint64_t sample_count() const { return flushed_ + builder_.samples().size(); }
  /// Readable when there is work for `process`.
  [[nodiscard]] int descriptor() const { return reader_->descriptor(); }

  /// Orders, unwinds and names what the rings have delivered.
  void process() {
    for (const ring_reader::round& each : reader_->take()) {
      for (bytes rest = each.records; !rest.empty(); rest.remove_prefix(record{rest.data()}.size()))
        enqueue(record{rest.data()});
      release(each.complete_until);
      if (each.shed_stacks != 0) catalog_.counters[counter::shed_stacks] += each.shed_stacks;
      if (each.shed_samples != 0) catalog_.counters[counter::lost_samples] += each.shed_samples;
      shed_samples_ += each.shed_samples;
    }
    code_.name_frames();
  }

  /// The chunks for everything since the last call.
  std::string flush() {
    if (!has_stopped_) count_time();
    auto news = code_.take_news();
    for (code_load& each : news.loads) each.time -= std::min(each.time, origin_);
    writer_.add(builder_.samples(), news.names, news.loads);
    flushed_ += builder_.samples().size();
    builder_.samples().clear();
    return writer_.take();
  }

  /// Ends the sampling. Names that a JIT compiler writes as it exits can still be flushed.
  void stop() {
    events_.disable();
    count_time();
    has_stopped_ = true;
    reader_->stop();
    process();
    release(~std::uint64_t{0});
    builder_.finish();
    raise_counter(counter::lost_samples, events_.lost_samples() + shed_samples_);
    raise_counter(counter::lost_mappings, events_.lost_mappings());
  }

  /// The last chunks.
  std::string finish() {
    std::string chunks = flush() + flush();  // A perf map's last line may need a second look.
    writer_.finish(now(CLOCK_REALTIME));
    return chunks + writer_.take();
  }

 private:
  static const sampling_plan& fitted(sampling_plan& plan, const ring_set& rings) {
    plan.fit_stacks_to(rings.cpus.front().samples->size());
    return plan;
  }

  static catalog described(const recording_target& target) {
    const utsname host = host_names();
    // Only the first CPU's entry is read: on a large machine the whole file is slow.
    const std::string cpu = file::open_regular("/proc/cpuinfo").read_at(0, 1024);
    catalog names;
    names.info = {.command = target.command,
                  .host = host.nodename,
                  .kernel_release = host.release,
                  .machine = host.machine,
                  .cpu = std::string{field_of(cpu, "model name")},
                  .cpu_mhz = parse_decimal(field_of(cpu, "cpu MHz")).value_or(0),
                  .started = now(CLOCK_REALTIME),
                  .separate_threads = target.separate_threads,
                  .separate_cpus = target.separate_cpus};
    return names;
  }

  /// The kernel reports only what is mapped and named from now on.
  void describe_running_process(pid_t pid) {
    std::vector<mapping_record> mappings;
    mapping_record executable;
    for (const pid_t tid : threads_of(pid)) {
      const std::string comm = read_file(proc_path(tid, "comm")).value_or("\n");
      builder_.tracker().rename(pid, tid, std::string_view{comm}.substr(0, comm.size() - 1));
      // A main thread that has exited shows no mappings.
      if (!mappings.empty()) continue;
      mappings = parse_maps(read_file(proc_path(tid, "maps")).value_or(""), pid);
      for (mapping_record& each : mappings) each.tid = tid;
      executable.set_path(read_link(proc_path(tid, "exe")));
    }
    if (mappings.empty()) return;  // One of the kernel's threads.
    std::stable_partition(mappings.begin(), mappings.end(),
                          [&](const mapping_record& each) { return each.path == executable.path; });
    builder_.tracker().exec(pid, 0);
    for (const mapping_record& each : mappings) builder_.map_user(each);
  }

  void enqueue(record raw) try {
    const event_table::entry* writer = events_.table.writer_of(raw);
    if (writer == nullptr) throw malformed{"a record of an unknown event"};
    if (!events_.may_overlap() || !is_second_copy(raw, *writer))
      queue_.push(event_table::time_of(raw, writer->attr), raw.whole());
  } catch (const malformed&) {
    ++catalog_.counters[counter::damaged_records];
  }

  /// A thread that started while we attached may be sampled by two events. The first one counts.
  bool is_second_copy(record raw, const event_table::entry& writer) {
    if (raw.type() != PERF_RECORD_SAMPLE) return false;
    const sample_record sampled = decode_sample(raw, writer.attr, false);
    return first_sampler_.try_emplace({sampled.user.tid, sampled.cpu, &writer}, sampled.id)
               .first->second != sampled.id;
  }

  void release(std::uint64_t limit) {
    queue_.release(limit, [&](record raw, std::uint64_t time) { builder_.add(raw, time); });
  }

  void raise_counter(const char* name, std::uint64_t value) {
    if (value > catalog_.counted(name)) catalog_.counters[name] = value;
  }

  void count_time() {
    raise_counter(counter::wall_time, now() - origin_);
    if (target_.pid == whole_system) return;
    // Overlapping events count some threads twice. Reports then go by the process's own times.
    if (!events_.may_overlap()) raise_counter(counter::cpu_time, events_.cpu_time());
    const auto times = process_times::of(target_.pid);
    if (!times || times->started != times_before_.started) return;
    raise_counter(counter::user_time, times->user - std::min(times->user, times_before_.user));
    raise_counter(counter::kernel_time,
                  times->kernel - std::min(times->kernel, times_before_.kernel));
  }

  recording_target target_;
  catalog catalog_ = described(target_);
  std::uint64_t origin_ = now();
  ring_set rings_;
  event_set events_;
  process_times times_before_;
  live_code code_{catalog_};
  sample_builder<live_code> builder_{catalog_, events_.table, code_, true};
  record_queue queue_;
  native::writer writer_{catalog_};
  std::map<std::tuple<pid_t, int, const event_table::entry*>, std::uint64_t> first_sampler_;
  std::uint64_t flushed_ = 0;
  std::uint64_t shed_samples_ = 0;
  bool has_stopped_ = false;
  std::optional<ring_reader> reader_;  // Last, so that its thread ends first.
};

}  // namespace opcore::detail
