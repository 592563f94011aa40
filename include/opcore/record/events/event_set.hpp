#pragma once

#include <opcore/record/capture/ring.hpp>
#include <opcore/record/events/multiplexing.hpp>
#include <opcore/record/events/sampling_plan.hpp>
#include <opcore/record/events/scope.hpp>
#include <opcore/record/heap/ledger.hpp>
#include <set>

namespace opcore::detail {

/// The open events of a recording. Threads and children inherit them, which needs one for each CPU.
class event_set {
 public:
  using purpose = event_table::purpose;

  event_set(const sampling_plan& plan, const ring_set& rings, event_scope scope)
      : plan_{plan}, rings_{rings}, scope_{std::move(scope)} {
    add(plan.tracker, purpose::mappings);
    for (const event_request& each : plan.events) {
      for (const auto& [attr, cpus] : each.encodings) {
        add(attr, purpose::samples, cpus).event = event_id(described.size());
        if (rings.cpus.front().reserve)
          add(sampling_plan::reserve_for(attr), purpose::reserve, cpus).event =
              event_id(described.size());
      }
      described.push_back(plan.describe(each));
    }
    if (const auto interval = plan.options().heap_interval)
      described = heap::heap_events(*interval);
    if (rings.cpus.front().exit_times && scope_.cpus.empty())
      add(sampling_plan::exit_clock(), purpose::exit_times);
    if (plan.switches) add(*plan.switches, purpose::switches);
    if (plan.switch_stacks) add(*plan.switch_stacks, purpose::switch_stacks);
    if (const auto& wake_ups = plan.wake_ups) {
      (on_whole_cpus_ = &table.add(wake_ups->everywhere))->serves = purpose::wake_ups;
      if (wake_ups->with_stacks) add(*wake_ups->with_stacks, purpose::waker_stacks);
      if (wake_ups->thread_ids) add(*wake_ups->thread_ids, purpose::thread_ids);
    }
    for (std::size_t i = 0; i < plan.probes.size(); ++i)
      add(plan.probes[i], purpose::probe).probe = i;
  }

  /// With `is_sampling` false, only mappings and threads are followed until `set_sampling`.
  void open(bool is_sampling) {
    is_sampling_ = is_sampling;
    if (scope_.pids.empty()) return restore(dead_cpus());
    if (on_whole_cpus_ != nullptr)
      for (const auto& each : rings_.cpus)
        open(*on_whole_cpus_, whole_system, each.cpu, *each.samples);
    if (!scope_.from_exec) return attach();
    processes_ = scope_.pids;
    open_for(scope_.pids.front());
  }

  /// Those that events were opened on, parents first.
  [[nodiscard]] const std::vector<pid_t>& processes() const { return processes_; }
  /// Descendants that we may not profile.
  [[nodiscard]] const std::set<pid_t>& forbidden() const { return forbidden_; }

  /// The CPUs that are online and have no working events. Going offline ends a CPU's for good.
  std::vector<int> dead_cpus() {
    if (!scope_.pids.empty()) return {};
    std::vector<int> dead = online_cpus();
    std::erase_if(dead, [&](int cpu) { return rings_.of(cpu) == nullptr; });
    for (opened& each : opened_) {
      if (each.serves != purpose::mappings) continue;
      const std::uint64_t clock = read_event(each.handle).value_or(0);
      if (std::exchange(each.last_count, clock) != clock) std::erase(dead, each.cpu);
    }
    return dead;
  }

  /// It adds to the `table`, which nobody may be reading.
  void restore(const std::vector<int>& cpus) {
    for (const int cpu : cpus) {
      std::erase_if(opened_, [&](const opened& each) { return each.cpu == cpu; });
      open_on(*rings_.of(cpu), whole_system);
    }
  }

  /// Calls `visit(cpu, descriptor, id, attributes)` for each open event whose samples have stacks.
  template <class Visit>
  void for_each_stack_sampler(Visit visit) const {
    for (const opened& each : opened_)
      if (each.serves == purpose::samples || each.serves == purpose::switch_stacks ||
          each.serves == purpose::waker_stacks)
        visit(each.cpu, each.handle.descriptor(), each.id, *each.attr);
  }

  /// Whether a thread may have both inherited our events and been given its own.
  [[nodiscard]] bool may_overlap() const { return may_overlap_; }

  void set_sampling(bool is_on) {
    is_sampling_ = is_on;
    for (const opened& each : opened_)
      if (each.serves != purpose::mappings) turn(each.handle, is_on && is_used(each.serves));
  }

  /// Turns on the reserve samples for good. They are off at first, because their timers make each
  /// context switch dearer.
  void use_reserve() {
    if (std::exchange(uses_reserve_, true)) return;
    for (const opened& each : opened_)
      if (each.serves == purpose::reserve) turn(each.handle, is_sampling_);
  }

  void disable() {
    set_sampling(false);
    for (const opened& each : opened_) turn(each.handle, false);
  }

  /// A probe that is merely disabled still traps.
  void close_probes() {
    std::erase_if(opened_, [](const opened& each) { return each.serves == purpose::probe; });
  }

  [[nodiscard]] std::uint64_t cpu_time() const { return sum(purpose::mappings).counted.count; }

  /// A ring reports its losses only when there is room again, which at the end may be never.
  [[nodiscard]] std::uint64_t lost(purpose of) const { return sum(of).lost; }

  /// For how long each hardware event should have run on each CPU, and for how long it did.
  [[nodiscard]] multiplexing::readings hardware_times() const {
    multiplexing::readings found;
    for (const opened& each : opened_) {
      if (!each.hardware_event) continue;
      const auto reading = read_whole_event(each.handle).value_or(event_reading{}).counted;
      found[{*each.hardware_event, each.cpu}].enabled += scope_.pids.empty() ? reading.enabled : 0;
      found[{*each.hardware_event, each.cpu}].running += reading.running;
    }
    // A thread's event for one CPU counts as enabled while the thread is on any.
    for (auto& [key, times] : found)
      if (!scope_.pids.empty()) times.enabled = sum(purpose::mappings, key.second).counted.count;
    return found;
  }

  event_table table;
  std::vector<event> described;  ///< By id.

 private:
  struct source {
    event_table::entry* entry;
    std::vector<int> cpus;
  };

  struct opened {
    file handle;
    purpose serves;
    int cpu;
    std::uint64_t id;
    const perf_event_attr* attr;
    std::optional<event_id> hardware_event{};
    std::uint64_t last_count = 0;
  };

  static void turn(const file& event, bool on) {
    ::ioctl(event.descriptor(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
  }

  static bool covers(const std::vector<int>& cpus, int cpu) {
    return cpus.empty() || std::ranges::find(cpus, cpu) != cpus.end();
  }

  event_table::entry& add(const perf_event_attr& attr, purpose serves, std::vector<int> cpus = {}) {
    event_table::entry& added = table.add(attr);
    added.serves = serves;
    sources_.push_back({&added, std::move(cpus)});
    return added;
  }

  [[nodiscard]] event_reading sum(purpose of, std::optional<int> cpu = {}) const {
    event_reading total;
    for (const opened& each : opened_) {
      if (each.serves != of || each.cpu != cpu.value_or(each.cpu)) continue;
      const event_reading reading = read_whole_event(each.handle).value_or(event_reading{});
      total.counted.count += reading.counted.count;
      total.lost += reading.lost;
    }
    return total;
  }

  /// The threads that are still to be covered. A descendant that we may not profile is passed over.
  std::vector<pid_t> find_threads(std::set<pid_t>& covered) {
    std::vector<pid_t> found;
    const bool is_alone = scope_.children == existing_children::left_out;
    for (const pid_t pid : is_alone ? scope_.pids : with_descendants(scope_.pids)) {
      if (std::ranges::count(scope_.pids, pid) == 0 && !mappings_of(pid)) {
        forbidden_.insert(pid);
        continue;
      }
      if (!covered.contains(pid)) processes_.push_back(pid);
      for (const pid_t tid : threads_of(pid))
        if (covered.insert(tid).second) found.push_back(tid);
      covered.insert(pid);
    }
    return found;
  }

  /// Covers every thread of the processes, also those that start while this is being done.
  void attach() {
    constexpr int most_passes = 8;
    std::set<pid_t> covered;
    for (int pass = 0; pass < most_passes; ++pass) {
      const std::vector<pid_t> threads = find_threads(covered);
      if (threads.empty()) break;
      if (threads.size() * (rings_.cpus.size() * sources_.size() + 1) > free_descriptors() / 2)
        do_without_extras();
      for (const pid_t tid : threads) {
        open_for(tid);
      }
      may_overlap_ = pass > 0;
    }
    if (std::ranges::count(opened_, purpose::mappings, &opened::serves) == 0)
      throw error{fmt::format("process {} has ended", scope_.pids.front()), "",
                  "Give the id of a running process."};
  }

  /// Where descriptors are short, as each thread needs its own for each CPU.
  void do_without_extras() {
    std::erase_if(sources_, [](const source& each) {
      return each.entry->serves == purpose::exit_times || each.entry->serves == purpose::reserve;
    });
  }

  void open_for(pid_t tid) {
    for (const source& each : sources_)
      if (each.entry->serves == purpose::exit_times) keep_from_swapping(tid);
    for (const auto& cpu : rings_.cpus) open_on(cpu, tid);
  }

  /// At a switch between related threads the kernel swaps their events to save time, and then swaps
  /// back the counts of exit clocks, pairing the events by their order. Inherited events are in one
  /// order, but those that were opened on a thread are in another, so a count could land in some
  /// other event, or another profiler's. An event that is not inherited keeps this thread out of
  /// such swaps. That makes its switches dearer, so a command is executed by a new thread.
  void keep_from_swapping(pid_t tid) {
    if (file idle = open_event(basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), tid, -1))
      guards_.push_back(std::move(idle));
  }

  [[nodiscard]] bool is_used(purpose serves) const {
    return serves != purpose::reserve || uses_reserve_;
  }

  /// Mappings are followed everywhere, since a process may move into what is sampled.
  void open_on(const ring_set::of_cpu& rings, pid_t tid) {
    for (const auto& [entry, cpus] : sources_)
      if (covers(cpus, rings.cpu) &&
          (entry->serves == purpose::mappings || covers(scope_.cpus, rings.cpu)) &&
          !open(*entry, tid, rings.cpu, ring_for(entry->serves, rings)))
        return;
  }

  static const ring& ring_for(purpose serves, const ring_set::of_cpu& rings) {
    switch (serves) {
      case purpose::mappings: return *rings.mappings;
      case purpose::exit_times: return *rings.exit_times;
      case purpose::reserve: return *rings.reserve;
      case purpose::probe:
      case purpose::switches: return *rings.exact;
      default: return *rings.samples;
    }
  }

  /// False if the thread has exited, or the CPU has gone offline.
  bool open(event_table::entry& entry, pid_t tid, int cpu, const ring& target) {
    const bool is_tracker = entry.serves == purpose::mappings;
    perf_event_attr attr = entry.attr;
    const bool waits_for_exec = scope_.from_exec && tid != whole_system;
    attr.enable_on_exec = waits_for_exec && is_used(entry.serves) ? 1 : 0;
    attr.inherit = tid != whole_system ? 1 : 0;
    if (entry.serves == purpose::samples && attr.sample_stack_user != 0)
      attr.sample_stack_user = plan_.stack_copy_for(target.size());
    if (is_tracker && tid == whole_system) attr.config = PERF_COUNT_SW_CPU_CLOCK;
    file handle = is_tracker || scope_.cgroup < 0
                      ? open_event(attr, tid, cpu)
                      : open_event(attr, scope_.cgroup, cpu, PERF_FLAG_PID_CGROUP);
    if (!handle && errno == (tid == whole_system ? ENODEV : ESRCH)) return false;
    std::uint64_t id = 0;
    if (!handle ||
        ::ioctl(handle.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, target.descriptor()) != 0 ||
        ::ioctl(handle.descriptor(), PERF_EVENT_IOC_ID, &id) != 0)
      throw failure_to_open(errno, scope_, tid, entry.serves);
    table.add_id(id, entry);
    if (entry.serves == purpose::waker_stacks)
      ::ioctl(handle.descriptor(), PERF_EVENT_IOC_SET_FILTER,
              wake_up_events::outside_interrupts().c_str());
    if (!waits_for_exec && (is_tracker || (is_sampling_ && is_used(entry.serves))))
      turn(handle, true);
    const bool has_counter = entry.serves == purpose::samples && attr.type != PERF_TYPE_SOFTWARE &&
                             attr.type != PERF_TYPE_TRACEPOINT;
    opened_.push_back({std::move(handle), entry.serves, cpu, id, &entry.attr,
                       has_counter ? entry.event : std::nullopt});
    return true;
  }

  const sampling_plan& plan_;
  const ring_set& rings_;
  event_scope scope_;
  bool is_sampling_ = true;
  bool may_overlap_ = false;
  std::vector<source> sources_;
  event_table::entry* on_whole_cpus_ = nullptr;  // Whatever the scope is.
  bool uses_reserve_ = false;
  std::vector<pid_t> processes_;
  std::set<pid_t> forbidden_;
  std::vector<opened> opened_;
  std::vector<file> guards_;
};

}  // namespace opcore::detail
