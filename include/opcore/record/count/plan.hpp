#pragma once

#include <opcore/record/events/parser.hpp>
#include <opcore/record/events/refusals.hpp>

namespace opcore::detail {

/// Sets nothing that is not needed: PMUs such as `msr` refuse any exclusion.
inline perf_event_attr counting_attributes(const perf_event_attr& encoded, bool kernel, bool user) {
  perf_event_attr attr = encoded;
  attr.size = sizeof attr;
  attr.disabled = 1;
  attr.exclude_kernel = kernel ? 0 : 1;
  attr.exclude_user = user ? 0 : 1;
  attr.exclude_hv = kernel && user ? 0 : 1;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return attr;
}

/// Tries an event on our own thread, or on a whole CPU. 0 if it opens, else the cause.
inline int try_event(const event_request::encoding& encoding, bool on_cpu,
                     const kernel_view& kernel = this_kernel()) {
  const int cpu = !on_cpu                 ? -1
                  : encoding.cpus.empty() ? kernel.online_cpus().front()
                                          : encoding.cpus.front();
  return kernel.try_event(encoding.attr, on_cpu ? -1 : 0, cpu);
}

/// Whether this user may count in the kernel. Throws if the kernel allows no counting at all.
inline bool may_count_kernel(bool on_cpus, const kernel_view& kernel = this_kernel()) {
  event_request::encoding trial{basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)};
  if (const int cause = try_event(trial, on_cpus, kernel))
    throw refusal(cause, on_cpus ? 0 : 2, kernel);
  trial.attr.exclude_kernel = 0;
  return try_event(trial, on_cpus, kernel) == 0;
}

/// Works out what this kernel and this user can count, by trying it.
class counting_plan {
 public:
  /// No lists means cycles, or else software events. `on_cpus` counts whole CPUs, not threads.
  counting_plan(const std::vector<std::string>& lists, bool on_cpus,
                const kernel_view& kernel = this_kernel())
      : kernel_{kernel}, on_cpus_{on_cpus} {
    for (const std::string& list : lists)
      for (event_request& each : parser_.parse_list(list)) events.push_back(std::move(each));
    sees_kernel_ = may_count_kernel(on_cpus, kernel);
    if (events.empty()) choose_default();
    if (!sees_kernel_ && std::ranges::any_of(events, &event_request::kernel))
      notes.emplace_back("counting user code only (the kernel needs root); clocks include both");
    for (event_request& each : events) settle(each);
  }

  std::vector<event_request> events;
  std::vector<std::string> notes;  ///< Where the plan differs from what was asked.

 private:
  void choose_default() {
    events = parser_.parse_list("cycles");
    if (event_request trial = events.front(); prepare(trial) == 0) return;
    events = parser_.parse_list(on_cpus_ ? "cpu-clock,page-faults" : "task-clock,page-faults");
    if (sees_kernel_)
      for (const char* each : {"context-switches", "cpu-migrations"})
        events.push_back(parser_.parse(each));
    notes.push_back("this machine has no hardware counters, so software events are counted; " +
                    events.front().name + " is in nanoseconds");
  }

  /// 0 if every encoding opens, else the cause.
  int prepare(event_request& event) const {
    event.kernel = event.kernel && sees_kernel_;
    int cause = 0;
    for (auto& encoding : event.encodings) {
      encoding.attr = counting_attributes(encoding.attr, event.kernel, event.user);
      if (cause == 0) cause = try_event(encoding, on_cpus_, kernel_);
    }
    return cause;
  }

  void settle(event_request& event) {
    const bool is_tracepoint = event.encodings.front().attr.type == PERF_TYPE_TRACEPOINT;
    if (!sees_kernel_ && (!event.user || is_tracepoint)) throw refusal(EACCES, 1, kernel_);
    notes.insert(notes.end(), event.notes.begin(), event.notes.end());
    int cause = prepare(event);
    if (cause != 0 && event.may_use_clock) {
      notes.push_back(event.name +
                      ": this machine cannot count cycles, so cpu-clock stands in, in nanoseconds");
      event = parser_.parse("cpu-clock");
      cause = prepare(event);
    }
    const perf_event_attr& attr = event.encodings.front().attr;
    if (cause == EINVAL && attr.type >= PERF_TYPE_MAX)
      throw error{fmt::format("the kernel will not count '{}' in this way", event.name), "",
                  "Many PMUs cannot tell user code from the kernel, or one thread from another. "
                  "Try it as root, without modifiers, and with --system-wide."};
    if (cause != 0) throw unsupported_event("count", event.name, cause, kernel_);
    if (const auto gap = parser_.check_cores(event)) notes.push_back(gap->text);
    if (!event.kernel && attr.type == PERF_TYPE_SOFTWARE &&
        (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
         attr.config == PERF_COUNT_SW_CPU_MIGRATIONS))
      notes.push_back(event.name + ": these happen in the kernel, so user code has none");
  }

  const kernel_view& kernel_;
  event_parser parser_{pmu_directory{kernel_}, event_use::counted};
  bool on_cpus_;
  bool sees_kernel_ = false;
};

}  // namespace opcore::detail
