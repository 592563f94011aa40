#pragma once

#include <opcore/perf/event_table.hpp>
#include <opcore/record/capture/ring_plan.hpp>
#include <opcore/record/events/parser.hpp>
#include <opcore/record/events/precise_events.hpp>
#include <opcore/record/events/refusals.hpp>
#include <opcore/record/events/wake_up_events.hpp>
#include <opcore/unwind/aarch64.hpp>
#include <opcore/unwind/x86_64.hpp>

namespace opcore::detail {

/// A prime, and far enough from 1000 to sweep through a program's 1 ms cycle in 33 samples.
inline constexpr std::uint64_t default_frequency = 971;

/// Whether an event's count is the CPU time of user code, or in proportion to it.
inline bool measures_time(const event_request& asked) {
  return asked.user && (asked.counts_cycles || is_clock(asked.encodings.front().attr));
}

struct sampling_options {
  std::vector<std::string> events{};  ///< Lists of events. None means cycles, or else cpu-clock.
  std::uint64_t frequency = default_frequency;
  bool stacks = true;
  bool whole_system = false;
  bool runtimes = true;  ///< Shows the functions of Python, Java and node, if there are `stacks`.
  bool wall = false;     ///< Accounts for the time off the CPU as well.
  /// If set, allocations are sampled and no event is: every so many bytes, or as fits if it is 0.
  std::optional<std::uint64_t> heap_interval{};
};

/// Works out what this kernel and this user can sample, by trying it on our own process.
class sampling_plan {
 public:
  explicit sampling_plan(const sampling_options& options, const kernel_view& kernel = this_kernel())
      : options_{options}, pmus_{kernel} {
    for (const std::string& list : options.events)
      for (event_request& each : parser_.parse_list(list)) events.push_back(std::move(each));
    if (options.wall && (!events.empty() || options.whole_system))
      throw error{"--wall measures the time of one program's threads", "",
                  "Leave out --events, --system-wide, --cpus and --cgroup. -F sets the rate."};
    if (events.empty() && !options.heap_interval) {
      events.push_back(parser_.parse(options.wall ? "cpu-clock" : "cycles"));
      events.back().may_use_clock = true;
    }
    probe_kernel();
    for (event_request& each : events) {
      notes.insert(notes.end(), each.notes.begin(), each.notes.end());
      each.wants_kernel = each.kernel;
      settle(each);
      if (const auto gap = parser_.check_cores(each)) warnings.push_back(*gap);
    }
    if (options.wall) plan_switches();
    if (options.wall && may_sample_kernel) plan_wake_ups();
  }

  [[nodiscard]] const sampling_options& options() const { return options_; }

  [[nodiscard]] event describe(const event_request& asked) const {
    event described = describe_event(asked.encodings.front().attr, asked.name);
    described.unit_mask = asked.unit_mask;
    if (!options_.stacks) described.stacks = stack_method::none;
    if (options_.wall) {
      described.name = wall_clock_event;
      described.description = "Elapsed time of each thread in nanoseconds";
    }
    return described;
  }

  /// Takes a tracepoint or a software event whose every occurrence counts.
  void add_probe(const perf_event_attr& wanted) {
    perf_event_attr& attr = probes.emplace_back(every_occurrence(wanted.type, wanted.config));
    attr.sample_type |= wanted.sample_type | PERF_SAMPLE_IP;
    attr.sample_regs_user = wanted.sample_regs_user;
    attr.sample_stack_user = wanted.sample_stack_user;
    attr.inherit_thread = wanted.inherit_thread;
    attr.exclude_kernel = 0;
  }

  /// Samples a second on one busy CPU. How often a counter overflows is a guess.
  [[nodiscard]] std::uint64_t rate() const {
    std::uint64_t sum = 0;
    for (const event_request& each : events) {
      const perf_event_attr& attr = each.encodings.front().attr;
      sum += attr.freq != 0
                 ? attr.sample_freq
                 : std::clamp<std::uint64_t>(
                       (is_clock(attr) ? 1'000'000'000 : 3'000'000'000) / attr.sample_period, 100,
                       20'000);
    }
    return sum;
  }

  /// Room for a tenth of a second of stacks, and for a storm of new processes.
  [[nodiscard]] ring_request wanted_rings(const std::vector<int>& cpus,
                                          const std::vector<int>& favoured) const {
    constexpr std::size_t mebibyte = std::size_t{1} << 20U;
    const std::size_t samples = rate() * (options_.stacks ? largest_copy : 4096) / 10;
    const ring_sizes each{
        switch_stacks || wake_ups ? 32 * mebibyte : std::min(samples, 32 * mebibyte),
        options_.whole_system ? 4 * mebibyte : mebibyte / 2,
        !probes.empty() ? 16 * mebibyte
        : switches      ? 2 * mebibyte
                        : 0,
        times_threads() ? mebibyte / 4 : 0, has_reserve() ? 2 * mebibyte : 0};
    return {cpus, each, favoured, options_.stacks ? rate() * largest_copy / drains_a_second : 0};
  }

  /// The twin of an event's encoding, whose samples take its place where it has lost some. They
  /// have no user stack, and are marked as truncated.
  static perf_event_attr reserve_for(perf_event_attr attr) {
    attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
    attr.sample_regs_user = attr.sample_stack_user = 0;
    attr.exclude_callchain_user = 1;
    // A CPU may have room for only one precise event.
    if (attr.precise_ip != 0) attr.config2 = 0;
    attr.precise_ip = 0;
    return attr;
  }

  /// Whether the time that is not sampled can be found from each thread's CPU time.
  [[nodiscard]] bool times_threads() const {
    return !options_.whole_system && !options_.wall && std::ranges::any_of(events, measures_time);
  }

  /// Reports a thread's CPU time when it exits. It is pinned to keep its place among a thread's
  /// events; see `event_set::keep_from_swapping`.
  static perf_event_attr exit_clock() {
    perf_event_attr attr = basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    attr.sample_type = common_fields;
    attr.sample_id_all = attr.inherit = attr.inherit_stat = attr.pinned = 1;
    return attr;
  }

  /// A sample takes its whole requested size in the ring. This is as much stack as still lets the
  /// ring bridge 25 ms without being drained. On a large machine the rings are small, but the
  /// reader seldom waits for a CPU, so half that time is enough to get what most stacks need.
  [[nodiscard]] std::uint32_t stack_copy_for(std::size_t ring_size) const {
    constexpr std::size_t many_cpus = 32;
    constexpr std::size_t enough_for_most = 21 * std::size_t{1024};
    std::size_t copy = ring_size * drains_a_second / rate();
    if (cpu_count_ > many_cpus) copy = std::max(copy, std::min(2 * copy, enough_for_most));
    return static_cast<std::uint32_t>(std::clamp<std::size_t>(copy, 8192, largest_copy) &
                                      ~std::size_t{7});
  }

  /// If rings of that size allow only copies that cut the stacks of ordinary programs.
  [[nodiscard]] std::optional<notice> explain_small_copy(std::size_t ring_size) const {
    if (events.empty()) return std::nullopt;
    const std::uint32_t kibibytes = stack_copy_for(ring_size) / 1024;
    if (!options_.stacks || kibibytes >= 16) return std::nullopt;
    return notice{fmt::format("the buffers have room for only {} KiB of each stack, so deeper "
                              "stacks may be cut",
                              kibibytes),
                  "Sample more slowly (-F), raise ulimit -l, keep the program to a few CPUs "
                  "(taskset -c 0-7 operf ...), or run as root."};
  }

  std::vector<event_request> events;
  /// Reports mappings and threads, and counts their CPU time, in the kernel as well.
  perf_event_attr tracker = basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
  std::optional<perf_event_attr> switches;       ///< Reports each context switch.
  std::optional<perf_event_attr> switch_stacks;  ///< Takes the stack there, which needs root.
  std::optional<wake_up_events> wake_ups;        ///< They need root too.
  std::vector<perf_event_attr> probes;
  bool may_sample_kernel = false;
  std::vector<std::string> notes;  ///< Where the plan differs from what was asked.
  std::vector<notice> warnings;    ///< What a reader of the recording must know too.

 private:
  static constexpr std::size_t largest_copy = 65528;
  static constexpr std::size_t drains_a_second = 40;
  static constexpr std::uint64_t common_fields =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

  /// Only samples with stacks fill a ring quickly, and a twin of an event that is not a clock could
  /// cost the program much.
  [[nodiscard]] bool has_reserve() const {
    return options_.stacks && !options_.whole_system && !switch_stacks && events.size() == 1 &&
           measures_time(events.front());
  }

  [[nodiscard]] const kernel_view& kernel() const { return pmus_.kernel(); }

  [[nodiscard]] bool works(const perf_event_attr& attr) const {
    return kernel().try_event(attr, 0, -1) == 0;
  }

  /// Tries an event where it will be opened: on a thread or a whole CPU, of the kind that has it.
  [[nodiscard]] int try_on(const std::vector<int>& cpus, const perf_event_attr& attr) const {
    const int any = options_.whole_system ? kernel().online_cpus().front() : -1;
    return kernel().try_event(attr, options_.whole_system ? -1 : 0,
                              cpus.empty() ? any : cpus.front());
  }

  /// A refusal names the level of permission that the whole request needs.
  void check_permission() const {
    const bool wants_only_kernel = !std::ranges::all_of(events, &event_request::user);
    if (const int cause = try_on({}, tracker))
      throw refusal(cause, options_.whole_system ? 0 : wants_only_kernel ? 1 : 2, kernel());
  }

  void probe_kernel() {
    check_permission();
    perf_event_attr trial = tracker;
    trial.exclude_kernel = 0;
    may_sample_kernel = !options_.heap_interval && works(trial);
    tracker.read_format = read_times | read_lost_count;
    if (!works(tracker)) tracker.read_format = read_times;
    tracker.sample_type = common_fields;
    tracker.sample_id_all = tracker.inherit = 1;
    tracker.mmap = tracker.mmap2 = tracker.comm = tracker.comm_exec = tracker.task = 1;
    tracker.ksymbol = may_sample_kernel ? 1 : 0;  // Since Linux 5.1.
    if (!works(tracker)) tracker.ksymbol = 0;
    tracker.cgroup = 1;  // Since 5.7.
    trial = tracker;
    trial.sample_type |= PERF_SAMPLE_CGROUP;
    if (!works(trial)) tracker.cgroup = 0;
    // Never `build_id`: many kernels then damage the mapping records of every other profiler that
    // watches the same process or CPU. A mapping is known by its inode instead.
  }

  [[nodiscard]] perf_event_attr every_occurrence(std::uint32_t type, std::uint64_t config) const {
    perf_event_attr attr = basic_attributes(type, config);
    attr.sample_id_all = attr.inherit = 1;
    attr.read_format = tracker.read_format;
    attr.sample_period = 1;
    attr.sample_type =
        common_fields | (tracker.cgroup != 0 ? std::uint64_t{PERF_SAMPLE_CGROUP} : 0);
    return attr;
  }

  void plan_switches() {
    switches = every_occurrence(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    switches->context_switch = 1;
    if (!works(*switches))
      throw error{"this kernel does not report context switches", "", "--wall needs Linux 4.17."};
    if (!may_sample_kernel || !options_.stacks) return;
    switch_stacks = attributes(
        {.period = 1}, basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES));
    // Switches can come a hundred times as often as samples.
    switch_stacks->sample_stack_user = 32768;
  }

  void plan_wake_ups() {
    const tracefs tracing;
    wake_ups =
        wake_up_events::find(tracing, every_occurrence(PERF_TYPE_TRACEPOINT, 0), switch_stacks);
    const int cause =
        wake_ups ? kernel().try_event(wake_ups->everywhere, -1, kernel().online_cpus().front()) : 0;
    if (wake_ups && cause == 0) return;
    notes.push_back("wakers are not recorded: " +
                    (wake_ups  ? "the scheduler's events cannot be opened: " + errno_text(cause)
                     : tracing ? "this kernel has no event sched:sched_waking"
                               : tracing.obstacle()));
    wake_ups.reset();
  }

  [[nodiscard]] perf_event_attr attributes(const event_request& event,
                                           const perf_event_attr& encoded) const {
    perf_event_attr attr = every_occurrence(encoded.type, encoded.config);
    attr.config1 = encoded.config1;
    attr.config2 = encoded.config2;
    attr.exclude_kernel = event.kernel ? 0 : 1;
    attr.exclude_user = event.user ? 0 : 1;
    attr.exclude_hv = event.kernel && event.user ? 0 : 1;  // Some PMUs refuse any exclusion.
    attr.freq = event.period == 0 ? 1 : 0;
    attr.sample_period = event.period != 0 ? event.period : event.frequency;
    // Asked for its period, a software event with a fixed one is sampled every time that it occurs.
    attr.sample_type |= PERF_SAMPLE_IP | (attr.freq != 0 ? std::uint64_t{PERF_SAMPLE_PERIOD} : 0);
    // Some tracepoints add an amount, such as a time, and would be sampled once for each unit.
    if (encoded.type == PERF_TYPE_TRACEPOINT && event.period == 1)
      attr.sample_type |= PERF_SAMPLE_PERIOD;
    if (!options_.stacks && options_.whole_system && event.kernel) {
      attr.sample_type |= PERF_SAMPLE_CALLCHAIN;  // The kernel's part tells interrupts.
      attr.exclude_callchain_user = 1;
    }
    if (!options_.stacks) return attr;
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = host_architecture == architecture::aarch64 ? aarch64::sampled_registers
                                                                       : x86_64::sampled_registers;
    attr.sample_stack_user = largest_copy;  // Each CPU asks for what its ring has room for.
    attr.exclude_callchain_kernel = may_sample_kernel ? 0 : 1;
    return attr;
  }

  void settle_rate(event_request& event) {
    if (event.period != 0 && event.period < shortest_clock_period &&
        is_clock(event.encodings.front().attr)) {
      notes.push_back(fmt::format("{}: the kernel's shortest period is {} ns, so that is used",
                                  event.name, shortest_clock_period));
      event.period = shortest_clock_period;
    }
    const auto highest = parse_number(kernel().read("/proc/sys/kernel/perf_event_max_sample_rate"))
                             .value_or(100'000);
    if (event.frequency == 0) event.frequency = options_.frequency;
    if (event.period != 0 || event.frequency <= highest) return;
    notes.push_back(
        fmt::format("{}: sampling at {} Hz, the limit set by kernel.perf_event_max_sample_rate",
                    event.name, highest));
    event.frequency = highest;
  }

  /// Gives 0, or why the event cannot be sampled at all.
  int settle_precision(const event_request& event, event_request::encoding& encoding) const {
    const auto try_event = [&](const perf_event_attr& attr) { return try_on(encoding.cpus, attr); };
    const unsigned least = event.may_be_less_precise ? 0 : event.precision;
    for (unsigned level = event.precision + 1; level-- > least;) {
      encoding.attr.precise_ip = level & 3U;
      if (find_precise_form(encoding.attr, pmus_, try_event) == 0) return 0;
    }
    encoding.attr.precise_ip = 0;
    const int cause = try_event(encoding.attr);
    if (cause == 0) throw imprecise_event(event, pmus_);
    return cause;
  }

  void settle(event_request& event) {
    const bool is_tracepoint = event.encodings.front().attr.type == PERF_TYPE_TRACEPOINT;
    if (!may_sample_kernel && (!event.user || is_tracepoint)) throw refusal(EACCES, 1, kernel());
    event.kernel = event.kernel && may_sample_kernel;
    settle_rate(event);
    int cause = 0;
    for (auto& encoding : event.encodings) {
      encoding.attr = attributes(event, encoding.attr);
      if (const int refused = settle_precision(event, encoding)) cause = refused;
    }
    if (cause == 0) return;
    if (!event.may_use_clock) throw unsupported_event("sample", event.name, cause, kernel());
    if (!options_.events.empty())
      notes.push_back(
          event.name +
          ": this machine cannot sample cycles, so cpu-clock stands in, its count in nanoseconds");
    event.name = "cpu-clock";
    event.encodings = parser_.parse(event.name).encodings;
    event.unit_mask = 0;
    event.may_use_clock = event.counts_cycles = false;
    event.precision = 0;
    settle(event);
  }

  sampling_options options_;
  pmu_directory pmus_;
  event_parser parser_{pmus_};
  std::size_t cpu_count_ = kernel().online_cpus().size();
};

}  // namespace opcore::detail
