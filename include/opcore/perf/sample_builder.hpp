#pragma once

#include <opcore/base/byte_writer.hpp>
#include <opcore/model/unsampled.hpp>
#include <opcore/perf/event_table.hpp>
#include <opcore/perf/interrupt_code.hpp>
#include <opcore/perf/loss_sharing.hpp>
#include <opcore/perf/mapped_image.hpp>
#include <opcore/perf/off_cpu.hpp>
#include <opcore/perf/running_times.hpp>
#include <opcore/perf/stack_builder.hpp>

namespace opcore::detail {

/// Turns perf records, in order of time, into the model's samples.
template <CodeReader Code>
class sample_builder {
 public:
  sample_builder(catalog& catalog, event_table& events, Code& code, bool with_stacks)
      : catalog_{catalog},
        events_{events},
        code_{code},
        tracker_{catalog},
        with_stacks_{with_stacks} {}

  /// Damaged and unknown records are counted and skipped.
  void add(record raw, std::uint64_t time) {
    try {
      raw.type() == PERF_RECORD_SAMPLE ? add_sample(raw) : add_other(raw, time);
    } catch (const malformed&) {
      ++catalog_.counters[counter::damaged_records];
    }
  }

  void map_user(const mapping_record& mapped) {
    if (mapped.pid == 0) return;
    auto& owner = tracker_.process_of(mapped.pid);
    const auto end = address_space::end_of(mapped.start, mapped.length);
    if (!mapped.executable) return owner.space.unmap(mapped.start, end);
    image found = user_image(mapped);
    code_.identify(found, mapped);
    const bool generated = found.kind == image_kind::anonymous;
    // Some kernels give the vDSO's address as its offset.
    const file_offset offset = generated                        ? file_offset{mapped.start.value}
                               : found.kind == image_kind::vdso ? file_offset{0}
                                                                : mapped.offset;
    const image_id id = generated ? tracker_.generated_code(owner) : catalog_.add(std::move(found));
    owner.space.map({mapped.start, end, id, offset});
    code_.on_mapped(id, mapped);
    tracker_.consider_as_app(owner, id);
    if (!owner.in_exec) release_held(mapped.pid);
  }

  void map_kernel(const mapping_record& mapped) {
    image found = kernel_image(mapped);
    code_.identify(found, mapped);
    kernel_.map(catalog_.add(std::move(found)), mapped.start, mapped.length);
  }

  /// For a sample that no record holds. Its task is filled in.
  void add(const sample& made, std::int32_t pid, std::int32_t tid) {
    emit(made, tracker_.thread_of(pid, tid));
  }

  stack_id stack_of(sample_record& sampled, const perf_event_attr& attr, unsigned mode) {
    return stacks_.build(
        sampled, attr, mode,
        *tracker_.thread_of(sampled.user.pid, sampled.user.tid, sampled.cgroup).owner);
  }

  /// Goes on from a builder of another catalog, whose images `translate` brings into ours.
  template <class Translate>
  void succeed(sample_builder& earlier, Translate translate) {
    tracker_.succeed(earlier.tracker_, translate);
    kernel_.succeed(earlier.kernel_, translate);
  }

  /// Call when no more records will come.
  void finish() {
    while (!deferred_.empty()) complete_deferred(deferred_.begin()->first, {});
    // A ring that stays full never reports its last losses.
    if (const std::uint64_t reported = catalog_.counted(counter::lost_samples) - lost_before_;
        lost_in_all_ > reported)
      catalog_.counters[counter::lost_samples] += lost_in_all_ - reported;
    while (!held_.empty()) release_held(held_.front().pid);
  }

  /// Sample times count from here. The default is the first sample.
  void set_origin(std::uint64_t time) { origin_ = time; }
  [[nodiscard]] std::uint64_t origin() const { return origin_.value_or(0); }
  process_tracker& tracker() { return tracker_; }
  kernel_space& kernel() { return kernel_; }
  /// What has been built. The caller takes it and clears it.
  std::vector<sample>& samples() {
    settle();
    return samples_;
  }
  /// Enters the frames of the last few samples into the catalog, as `samples` does.
  void settle() { stacks_.settle(); }

  /// With it, samples in interrupts are taken from the thread that they interrupted.
  const interrupt_code* interrupts = nullptr;
  /// False inside a container, where every process outside it has that pid too.
  bool pid_0_is_idle = true;
  /// False for a recorder that knows better whose time was lost, from each thread's CPU time.
  bool charges_long_gaps = true;
  /// True if samples may come long after their thread has exited.
  bool keeps_exited = false;

 private:
  /// A sample taken during exec waits to learn which executable it belongs to.
  struct held_sample {
    sample taken;
    std::int32_t pid;
    std::int32_t tid;
  };

  struct deferred_sample {
    sample taken;
    const event_table::entry* writer;
    std::string whole;
  };

  void add_other(record raw, std::uint64_t time) {
    settle();
    byte_cursor in{raw.body()};
    switch (raw.type()) {
      case PERF_RECORD_MMAP:
      case PERF_RECORD_MMAP2: return add_mapping(raw, time);
      case PERF_RECORD_COMM: {
        const auto [pid, tid] = in.read<std::array<std::int32_t, 2>>();
        if (pid == 0) return;
        if ((raw.misc() & PERF_RECORD_MISC_COMM_EXEC) != 0) tracker_.exec(pid, time);
        return tracker_.rename(pid, tid, in.c_string());
      }
      case PERF_RECORD_FORK: {
        const auto [pid, parent_pid, tid, parent_tid] = in.read<std::array<std::int32_t, 4>>();
        if (pid == 0) return;
        const bool is_new = (raw.misc() & PERF_RECORD_MISC_FORK_EXEC) == 0;
        if (is_new) ++catalog_.counters[counter::threads_started];
        return tracker_.fork(pid, tid, parent_pid, parent_tid, time, is_new);
      }
      case PERF_RECORD_EXIT: {
        const auto [pid, parent_pid, tid] = in.read<std::array<std::int32_t, 3>>();
        if (pid == tid) release_held(pid);
        return keeps_exited ? void() : tracker_.exit(tid);
      }
      case PERF_RECORD_LOST: return add_loss(raw);
      case PERF_RECORD_LOST_SAMPLES:
        // perf gives its totals in such records, without a time, when it ends.
        (time != 0 ? catalog_.counters[counter::lost_samples] : lost_in_all_) += in.u64();
        return;
      case deferred_chain_record: {
        const std::uint64_t cookie = in.u64();
        return complete_deferred(cookie, in.take(in.u64(), 8));
      }
      case PERF_RECORD_KSYMBOL: return kernel_.add_generated(raw, time);
      case PERF_RECORD_CGROUP: {
        const std::uint64_t id = in.u64();
        return tracker_.name_cgroup(id, in.c_string());
      }
      case PERF_RECORD_THROTTLE: ++catalog_.counters[counter::throttled]; return;
      default:
        if (!is_known_kernel_record(raw.type())) ++catalog_.counters[counter::unknown_records];
    }
  }

  void add_mapping(record raw, std::uint64_t time) {
    if (raw.cpu_mode() >= PERF_RECORD_MISC_HYPERVISOR) return;
    const event_table::entry* writer = events_.writer_of(raw);
    const mapping_record mapped =
        decode_mapping(raw, time, writer != nullptr ? writer->attr : perf_event_attr{});
    if (raw.cpu_mode() == PERF_RECORD_MISC_KERNEL) return map_kernel(mapped);
    // Only a reader of running processes can tell that anonymous code is a copy of a file's.
    if constexpr (requires { code_.original_of(mapped); })
      if (const auto original = is_anonymous(mapped) ? code_.original_of(mapped) : std::nullopt)
        return map_user(*original);
    map_user(mapped);
  }

  void add_loss(record raw) {
    const auto [id, count] = byte_cursor{raw.body()}.read<std::array<std::uint64_t, 2>>();
    // The recorder keeps records of different purposes in different rings.
    const event_table::entry* writer = events_.with_id(id);
    catalog_.counters[writer == nullptr ? counter::lost_samples : loss_counter(writer->serves)] +=
        count;
    // A ring does not say whose samples it lost, so with several events that stays unknown.
    if (writer == nullptr) writer = events_.writer_of(raw);
    if (writer != nullptr && writer->event && has_one_event())
      losses_.note_lost(count, event_table::cpu_of(raw, writer->attr));
  }

  bool has_one_event() {
    std::set<event_id> sampled;
    for (const event_table::entry& each : events_.entries())
      if (each.event && !is_dummy(each.attr)) sampled.insert(*each.event);
    return sampled.size() == 1;
  }

  void charge_gap(const loss_sharing::gap& lost, sample after, process_tracker::thread& sampled) {
    after.stack = unsampled_stack(catalog_, unsampled_cause::lost);
    after.count = 0;
    after.weight = lost.weight;
    lost.is_within_thread ? emit(after, sampled) : samples_.push_back(after);
  }

  void add_sample(record raw) {
    const event_table::entry* writer = events_.writer_of(raw);
    if (writer == nullptr || !writer->event) throw malformed{"a sample of an undeclared event"};
    if (writer->is_off_cpu) return add_wait(raw, *writer);
    sample_record sampled = decode_sample(raw, writer->attr, with_stacks_);
    auto& thread = tracker_.thread_of(sampled.user.pid, sampled.user.tid, sampled.cgroup);
    const std::uint64_t time = sampled.user.time;
    if (!origin_) origin_ = time;

    const bool in_kernel = raw.cpu_mode() == PERF_RECORD_MISC_KERNEL ||
                           raw.cpu_mode() == PERF_RECORD_MISC_GUEST_KERNEL;
    sample taken{.event = *writer->event,
                 .cpu = sampled.cpu,
                 .time = excess(time, *origin_),
                 .weight = sampled.period,
                 .mode = in_kernel ? cpu_mode::kernel : cpu_mode::user};
    // A reading covers the samples that were lost before it.
    if (const auto gap = sampled.readings.empty() ? losses_.add(taken, thread.tid) : std::nullopt;
        gap && charges_long_gaps)
      charge_gap(*gap, taken, thread);
    if (interrupts != nullptr && take_from_interrupt(taken, sampled)) return;
    if (sampled.cookie() || !sampled.readings.empty() || thread.owner->in_exec)
      return add_unusual(taken, raw, sampled, *writer, thread);
    taken.stack = stacks_.build_soon(sampled, writer->attr, raw.cpu_mode(), *thread.owner);
    deliver(taken, thread);
  }

  /// One that must wait for something, or stands for a group of events.
  [[gnu::noinline]] void add_unusual(sample taken, record raw, sample_record& sampled,
                                     const event_table::entry& writer,
                                     process_tracker::thread& thread) {
    const auto cookie = sampled.cookie();
    if (!cookie) taken.stack = stacks_.build(sampled, writer.attr, raw.cpu_mode(), *thread.owner);
    const auto pass_on = [&] {
      if (!cookie) return emit(taken, thread);
      deferred_.emplace(*cookie, deferred_sample{taken, &writer, std::string{raw.whole()}});
    };
    if (sampled.readings.empty()) return pass_on();

    // A group's leader samples for all members: each gets what it has counted since last time.
    for (const auto& [id, value] : sampled.readings) {
      const event_table::entry* member = events_.with_id(id);
      if (member == nullptr || !member->event) continue;
      taken.event = *member->event;
      taken.weight =
          readings_.weight_of(value, {id, taken.event, thread.tid, writer.attr.inherit != 0});
      if (taken.weight == 0) continue;
      pass_on();
    }
  }

  void add_wait(record raw, const event_table::entry& writer) {
    sample_record sampled = decode_off_cpu_sample(raw, writer.attr);
    const std::uint64_t end = is_summary_time(sampled.user.time) ? 0 : sampled.user.time;
    if (!origin_ && end != 0) origin_ = excess(end, sampled.period);
    const std::uint64_t elapsed = excess(end, origin());
    add({.stack = stack_of(sampled, writer.attr, PERF_RECORD_MISC_USER),
         .event = *writer.event,
         .time = excess(elapsed, sampled.period),
         .count = 0,
         .weight = sampled.period,
         .state = thread_state::blocked},
        sampled.user.pid, sampled.user.tid);
  }

  /// Joins the user part of a chain to the samples that wait for it. It is empty if it never came.
  void complete_deferred(std::uint64_t cookie, bytes user_part) {
    while (auto waiting = deferred_.extract(cookie)) {
      auto& [taken, writer, whole] = waiting.mapped();
      const record raw{whole.data()};
      perf_event_attr attr = writer->attr;
      attr.exclude_callchain_user = user_part.empty() ? 1 : 0;
      sample_record sampled = decode_sample(raw, attr, true);
      byte_writer chain;
      chain.append(sampled.callchain.data().substr(0, 8 * (sampled.callchain.size() - 2)));
      sampled.callchain =
          word_span{chain.write(std::uint64_t{PERF_CONTEXT_USER}).append(user_part).data()};
      taken.stack = stack_of(sampled, attr, raw.cpu_mode());
      add(taken, sampled.user.pid, sampled.user.tid);
    }
  }

  /// An event without stacks has a kernel chain only to tell this, and loses it here.
  bool take_from_interrupt(sample taken, sample_record& sampled) {
    const word_span chain = sampled.callchain;
    const bool keeps_chain = catalog_[taken.event].stacks != stack_method::none;
    if (!keeps_chain) {
      sampled.has_callchain = false;
      sampled.callchain = {};
    }
    const std::size_t depth = !chain.empty() && chain[0] == PERF_CONTEXT_KERNEL
                                  ? interrupts->depth_in(chain.from(1), PERF_CONTEXT_MAX)
                                  : 0;
    if (depth == 0) return false;
    taken.stack = stacks_.build_in_kernel(sampled, keeps_chain ? depth : 1);
    if (!interrupt_task_)
      interrupt_task_ =
          catalog_.add(task{0, 0, "[interrupts]", pseudo_app("[interrupts]"), tracker_.host});
    taken.task = *interrupt_task_;
    samples_.push_back(taken);
    return true;
  }

  image_id pseudo_app(const char* name) {
    return catalog_.add(image{.kind = image_kind::unknown, .path = name});
  }

  void emit(const sample& taken, process_tracker::thread& sampled) {
    constexpr std::size_t most_held = 4096;
    if (sampled.owner->in_exec && held_.size() < most_held)
      return held_.push_back({taken, sampled.owner->pid, sampled.tid});
    deliver(taken, sampled);
  }

  [[gnu::always_inline]] void deliver(const sample& taken, process_tracker::thread& sampled) {
    const auto& app = sampled.owner->app;
    const task_id task = tracker_.task_of(sampled, app ? *app : missing_app(taken, *sampled.owner));
    samples_.emplace_back(taken).task = task;
  }

  image_id missing_app(const sample& taken, process_tracker::process& owner) {
    if (owner.pid == 0)
      return *(owner.app =
                   pseudo_app(pid_0_is_idle ? "[idle]" : "[idle or outside this container]"));
    // A task with no executable is one of the kernel's own threads.
    return taken.mode == cpu_mode::kernel ? kernel_.core() : image_id::unknown;
  }

  void release_held(std::int32_t pid) {
    for (const held_sample& each : held_)
      if (each.pid == pid) deliver(each.taken, tracker_.thread_of(pid, each.tid));
    std::erase_if(held_, [&](const held_sample& each) { return each.pid == pid; });
  }

  catalog& catalog_;
  event_table& events_;
  Code& code_;
  process_tracker tracker_;
  kernel_space kernel_{catalog_};
  std::vector<sample> samples_;
  stack_builder<Code> stacks_{catalog_, kernel_, code_, samples_};
  bool with_stacks_;
  std::optional<std::uint64_t> origin_;
  std::optional<task_id> interrupt_task_;
  running_times readings_;
  loss_sharing losses_;
  std::vector<held_sample> held_;
  std::multimap<std::uint64_t, deferred_sample> deferred_;               // By cookie.
  std::uint64_t lost_before_ = catalog_.counted(counter::lost_samples);  // In other inputs.
  std::uint64_t lost_in_all_ = 0;
};

}  // namespace opcore::detail
