#pragma once

#include <opcore/record/capture/bpf_programs.hpp>
#include <opcore/record/capture/kernel_layout.hpp>
#include <opcore/record/capture/module_watch.hpp>
#include <opcore/record/capture/record_router.hpp>
#include <opcore/record/capture/ring_reader.hpp>
#include <opcore/record/heap/heap_recorder.hpp>
#include <opcore/record/process/running_processes.hpp>
#include <opcore/record/session/counters.hpp>

namespace opcore::detail {

/// Nanoseconds. A recorder that is killed loses no more than this.
inline constexpr std::uint64_t flush_interval = 500'000'000;

/// Samples some processes and all that they start, or the whole system, and encodes the recording.
class recorder {
 public:
  /// `probes` may be null.
  recorder(const sampling_plan& plan, recording_target target, probing* probes = nullptr)
      : plan_{plan},
        target_{std::move(target)},
        cgroup_{target_.cgroup.empty() ? file{} : cgroups_.open(target_.cgroup)},
        rings_{plan.wanted_rings(cpus_to_prepare(target_), allowed_cpus(target_))},
        events_{plan,
                rings_,
                {target_.pids, target_.children, target_.from_exec, target_.cpus,
                 cgroup_.descriptor()}},
        probes_{probes},
        watches_kernel_{plan.may_sample_kernel},
        runtimes_{plan.options().stacks && plan.options().runtimes
                      ? std::make_unique<process_runtimes>(rings_, target_.node)
                      : nullptr},
        poller_{!plan.options().stacks ? polled_stacks::none
                : plan.switch_stacks   ? polled_stacks::of_earlier_waits
                                       : polled_stacks::all,
                runtimes_ ? &runtimes_->python().stacks() : nullptr} {
    if (runtimes_)
      runtimes_->read_perf_map = [this](pid_t pid) {
        process_tracker& tracker = segment_->builder.tracker();
        return segment_->code.take_perf_map_lines(tracker.generated_code(tracker.process_of(pid)));
      };
    if (target_.is_whole_system() && watches_kernel_) interrupts_ = find_interrupt_code();
    segment_ = make_segment(started_here(target_.info), now());
    if (!target_.is_whole_system()) segment_->arguments.emplace();
    for (const notice& each : plan.warnings) segment_->catalog.warn(each);
    if (watches_kernel_) describe_kernel();
    if (plan.switches) wall_.emplace(*segment_, plan.wake_ups);
    // Reading thousands of processes takes a while, which must not be part of their profile.
    const bool samples_at_once = !target_.starts_paused && !target_.is_whole_system();
    events_.open(samples_at_once);
    counters_.start();
    if (samples_at_once) start_timing_threads();
    if (samples_at_once) sampling_since_ = now();
    if (runtimes_ && !target_.from_exec)
      for (const pid_t pid : events_.processes()) runtimes_->python().note_running(pid);
    if (wall_ && !target_.from_exec)
      for (const pid_t pid : events_.processes()) start_waiting_threads(pid);
    start_reader();
    if (target_.from_exec) segment_->builder.tracker().exec(target_.pids.front(), complete_until_);
    if (!target_.from_exec) describe_processes();
    if (target_.heap != nullptr) heap_.emplace(*segment_, *target_.heap);
    segment_->mark_start();
    if (!target_.starts_paused && !samples_at_once) set_sampling(true);
  }

  [[nodiscard]] const opcore::catalog& catalog() const { return segment_->catalog; }
  /// As flushed.
  [[nodiscard]] std::uint64_t sample_count() const {
    return heap_ ? catalog().counted(counter::heap_samples) : sample_count_;
  }
  [[nodiscard]] bool is_sampling() const { return sampling_since_.has_value(); }
  /// If stacks may be cut for lack of locked memory, even on the CPUs that have the most.
  [[nodiscard]] std::optional<notice> explain_small_copy() const {
    std::size_t largest = 0;
    for (const auto& each : rings_.cpus) largest = std::max(largest, each.samples->size());
    return plan_.explain_small_copy(largest);
  }
  /// Readable when there is work for `process`. It may be another after each call.
  [[nodiscard]] int descriptor() const { return reader_->descriptor(); }

  /// Orders, unwinds and names what the rings have delivered.
  void process() {
    const std::uint64_t lost = catalog().counted(counter::lost_mappings);
    take_rounds();
    if (has_stopped_ || !target_.is_whole_system()) return;
    // Whatever a CPU or a full ring has left unreported can still be learnt of running processes.
    needs_description_ = needs_description_ || catalog().counted(counter::lost_mappings) != lost;
    if (now() < next_check_) return;
    const std::vector<int> dead = events_.dead_cpus();
    if (std::exchange(needs_description_, false) || !dead.empty()) {
      catch_up([&] { events_.restore(dead); });
      // A record from before those events began would otherwise come after, and undo, what /proc
      // says.
      if (!dead.empty()) catch_up();
      describe_processes();
    }
    next_check_ = now() + 200'000'000;
  }

  /// Processes everything up to this moment.
  void catch_up() {
    catch_up([] {});
  }

  /// While it is off, mappings and threads are still followed.
  void set_sampling(bool is_on) {
    events_.set_sampling(is_on);
    if (is_on) start_timing_threads();
    sampled_before_ = time_sampled();
    sampling_since_ = is_on ? std::optional{now()} : std::nullopt;
  }

  /// The chunks for everything since the last call.
  std::string flush() {
    if (!has_stopped_) counters_.count_time(segment_->catalog, time_sampled());
    if (wall_) wall_->advance(complete_until_);
    if (unsampled_ && !has_stopped_) unsampled_->read_times(events_);
    prepare_samples();
    std::string chunks =
        segment_->flush(probes_ != nullptr ? probes_->take() : std::vector<call_group>{});
    // Waits, live blocks and calls in progress refer to the catalog.
    if (has_stopped_ || wall_ || heap_ || probes_ != nullptr || !segment_->is_full()) return chunks;
    return chunks +
           end_segment(catalog().info.started + complete_until_ - segment_->builder.origin());
  }

  /// A file's last chunks. What `flush` gives from now on starts a new one. That one goes by the
  /// calendar again, which the samples' clock leaves when the machine sleeps or its time is set.
  std::string end_file() { return end_segment(now(CLOCK_REALTIME) - (now() - complete_until_)); }

  /// Ends the sampling. Names that a JIT compiler writes as it exits can still be flushed.
  void stop() {
    const std::uint64_t end = now();
    if (heap_) heap_->stop();
    events_.disable();
    counters_.count_time(segment_->catalog, time_sampled());
    if (unsampled_) unsampled_->read_last_times(events_);
    has_stopped_ = true;
    reader_->stop();
    take_rounds();
    if (runtimes_) runtimes_->python().pause();
    release(~std::uint64_t{0});
    if (wall_) wall_->finish(end);
    if (heap_) heap_->finish();
    segment_->builder.finish();
    if (unsampled_) unsampled_->finish(counters_);
    counters_.count_losses(segment_->catalog);
    events_.close_probes();
    if (probes_ != nullptr) probes_->finish(*segment_);
    // The command may run on for long.
    segment_->code.name_frames();
    segment_->code.files().close_all();
    segment_->code.deep() = {};
  }

  /// Call after `stop`, if that was because the target had ended.
  void note_survivors() {
    if (const auto warning = survivors_warning(segment_->builder.tracker().live_processes()))
      segment_->catalog.warn(*warning);
  }

  /// The chunks that make the recording whole so far.
  std::string finish() {
    std::string chunks = flush();
    chunks += flush();  // A perf map's last line may need a second look.
    return chunks + segment_->end_mark();
  }

 private:
  std::string end_segment(std::uint64_t next_start) {
    segment_->builder.finish();
    if (unsampled_) unsampled_->end_segment(complete_until_);
    prepare_samples();
    std::string chunks = segment_->flush();
    chunks += segment_->end_mark();
    counters_.end_segment(catalog());
    recording_info info = catalog().info;
    info.started = next_start;
    auto next = make_segment(std::move(info), complete_until_);
    next->succeed(*segment_);
    segment_ = std::move(next);
    if (unsampled_) unsampled_->continue_in(*segment_);
    segment_->code.files().forget_unused();
    segment_->mark_start();
    return chunks;
  }

  std::unique_ptr<recording_segment> make_segment(recording_info info, std::uint64_t origin) {
    auto made =
        std::make_unique<recording_segment>(std::move(info), events_.described, events_.table,
                                            origin, target_.vmlinux, target_.decoder);
    made->builder.tracker().find_cgroup = [this](std::uint64_t id, pid_t tid) {
      return cgroups_.path_of(id, tid);
    };
    made->code.use(runtimes_.get());
    made->builder.interrupts = interrupts_ ? &*interrupts_ : nullptr;
    made->builder.pid_0_is_idle = sees_all_processes();
    if (!target_.is_whole_system()) made->generated.emplace();
    made->builder.charges_long_gaps = !times_threads() && !plan_.options().wall;
    complete_until_ = origin;
    return made;
  }

  void describe_kernel() {
    segment_->builder.map_kernel(kernel_mapping());
    for (const auto& each : modules_.poll()) segment_->builder.map_kernel(each.module);
    for (const auto& each : bpf_mappings()) segment_->builder.map_kernel(each);
  }

  void describe_processes() {
    for (const pid_t pid : target_.is_whole_system() ? ids_in("/proc") : events_.processes())
      describe_running_process(segment_->builder, pid);
    if (segment_->arguments) segment_->arguments->update(segment_->builder.tracker(), 0);
    if (const std::size_t count = events_.forbidden().size())
      segment_->catalog.warn(
          {fmt::format("no permission to profile {} of the descendants, such as {}", count,
                       *events_.forbidden().begin()),
           "Run operf with sudo."});
  }

  void start_timing_threads() {
    if (times_threads() && !unsampled_)
      unsampled_.emplace(plan_, target_, events_.processes(), *segment_);
  }

  /// A thread that is blocked throughout leaves no record of a switch.
  void start_waiting_threads(pid_t pid) {
    for (const pid_t tid : threads_of(pid)) {
      const std::string status = read_file(proc_path(tid, "status")).value_or("");
      const std::string_view state = field_of(status, "State");
      if (state.empty() || state[0] == 'Z') continue;
      wall_->start(pid, tid, state[0] == 'R' ? thread_state::running : thread_state::blocked,
                   complete_until_);
      poller_.add(pid, tid);
    }
  }

  void start_reader() {
    python_capture* python = runtimes_ ? &runtimes_->python() : nullptr;
    if (python != nullptr) python->use(events_);
    reader_.emplace(rings_, events_.table, wall_ ? &poller_ : nullptr, python);
    if (segment_->arguments) reader_->read_arguments();
  }

  template <class Action>
  void catch_up(Action while_unread) {
    reader_->stop();
    take_rounds();
    if (runtimes_) runtimes_->python().pause();
    while_unread();
    start_reader();
  }

  void take_rounds() {
    for (ring_reader::round& each : reader_->take()) {
      for (thread_reading& read : each.readings) wall_->add(std::move(read));
      for (auto& read : each.arguments) segment_->arguments->add(std::move(read));
      for (early_file& opened : each.files) segment_->code.files().offer(std::move(opened));
      counters_.count_replaced(segment_->catalog, each.replaced);
      for (std::string& block : each.blocks)
        router_.enqueue(block, events_.may_overlap(), segment_->catalog);
      reader_->give_back(std::move(each.blocks));
      if (watches_kernel_) follow_modules(each.complete_until);
      release(complete_until_ = each.complete_until);
      counters_.count_shed(segment_->catalog, counter::shed_stacks, each.shed_stacks);
      for (const auto& [purpose, count] : each.shed)
        counters_.count_shed(segment_->catalog, loss_counter(purpose), count);
      segment_->end_round(complete_until_);
      if (!has_stopped_ && may_fall_behind()) events_.use_reserve();
    }
    segment_->code.deep().yield_to_tracers();
    const bool reads_late =
        heap_ || segment_->code.deep().has_watchpoints() || (runtimes_ && runtimes_->reads_late());
    reader_->set_pace(reads_late ? ring_reader::pace::prompt : ring_reader::pace::usual);
  }

  /// Once it has, or when so many threads could make the reader wait for a CPU.
  [[nodiscard]] bool may_fall_behind() const {
    return catalog().counted(counter::lost_samples) != 0 ||
           segment_->builder.tracker().live_thread_count() > 8 * cores_;
  }

  [[nodiscard]] bool times_threads() const { return plan_.times_threads() && target_.cpus.empty(); }

  void release(std::uint64_t limit) {
    unsampled_time* unsampled = unsampled_ ? &*unsampled_ : nullptr;
    if (const auto due = unsampled_ ? unsampled_->due() : std::nullopt; due && *due <= limit) {
      router_.release(*due, *segment_, nullptr, unsampled);
      unsampled_->settle(counters_);
    }
    if (heap_)
      heap_->release(
          limit, [&](std::uint64_t time) { router_.release(time, *segment_, nullptr, nullptr); });
    router_.release(limit, *segment_, wall_ ? &*wall_ : nullptr, unsampled);
  }

  /// Each change is made at its place among the samples, which may be rounds behind.
  void follow_modules(std::uint64_t round_end) {
    for (module_watch::change& each : modules_.poll()) {
      if (each.is_load) segment_->code.expect_module(each.module);
      module_changes_.push_back(std::move(each));
    }
    for (; !module_changes_.empty() && module_changes_.front().module.time <= round_end;
         module_changes_.pop_front()) {
      const auto& [module, is_load] = module_changes_.front();
      release(module.time);
      if (is_load) {
        segment_->code.forget_module_names();
        segment_->builder.map_kernel(module);
      } else {
        segment_->builder.kernel().unmap(module.start, module.length);
      }
    }
  }

  /// Call once before each flush.
  void prepare_samples() {
    if (unsampled_) unsampled_->take_note_of_samples();
    multiplexing_.scale(segment_->builder.samples(), events_.hardware_times());
    if (multiplexing_.has_scaled())
      segment_->catalog.warn(
          {"the events took turns on the hardware counters, so their weights are "
           "scaled up by the time that each was off",
           "Record fewer events at a time."});
    keep_chosen_samples();
  }

  void keep_chosen_samples() {
    const opcore::catalog& catalog = segment_->catalog;
    const auto is_chosen = [&](image_id id) {
      return target_.images.empty() || std::ranges::count(target_.images, catalog[id].path) != 0;
    };
    std::erase_if(segment_->builder.samples(), [&](const sample& each) {
      if (!target_.ignored_threads.empty() && catalog[each.task].comm == target_.ignored_threads)
        return true;
      return !is_chosen(catalog[each.task].app) &&
             !is_chosen(catalog[catalog.leaf(each.stack)].image);
    });
    for (const sample& each : segment_->builder.samples()) sample_count_ += each.count;
  }

  [[nodiscard]] std::uint64_t time_sampled() const {
    return sampled_before_ + (sampling_since_ ? now() - *sampling_since_ : 0);
  }

  const sampling_plan& plan_;
  recording_target target_;
  cgroups cgroups_;
  file cgroup_;
  ring_set rings_;
  event_set events_;
  probing* probes_;
  std::size_t cores_ = usable_cores();
  bool watches_kernel_;
  std::unique_ptr<process_runtimes> runtimes_;
  recording_counters counters_{target_, events_};
  record_router router_{events_.table, probes_};
  module_watch modules_;
  std::deque<module_watch::change> module_changes_;
  std::optional<interrupt_code> interrupts_;
  std::unique_ptr<recording_segment> segment_;
  std::optional<wall_recorder> wall_;
  std::optional<heap::heap_recorder> heap_;
  std::optional<unsampled_time> unsampled_;
  multiplexing multiplexing_;
  thread_poller poller_;
  std::uint64_t complete_until_ = 0;
  std::uint64_t next_check_ = 0;
  std::optional<std::uint64_t> sampling_since_;
  std::uint64_t sampled_before_ = 0;
  std::uint64_t sample_count_ = 0;
  bool needs_description_ = false;
  bool has_stopped_ = false;
  std::optional<ring_reader> reader_;  // Last, so that its thread ends first.
};

}  // namespace opcore::detail
