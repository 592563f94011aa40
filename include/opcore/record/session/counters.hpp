#pragma once

#include <opcore/record/session/target.hpp>

namespace opcore::detail {

/// Keeps a recording's totals of time and losses, of which each segment stores its own share.
class recording_counters {
 public:
  recording_counters(const recording_target& target, const event_set& events)
      : samples_all_time_{!target.is_whole_system() && target.cpus.empty()}, events_{events} {}

  /// Call when the events have been opened.
  void start() {
    for (const pid_t pid : events_.processes())
      started_[pid] = process_times::of(pid).value_or(process_times{}).started;
    before_ = present_times();
  }

  void count_time(catalog& catalog, std::uint64_t sampled_for) {
    raise(catalog, counter::wall_time, sampled_for);
    if (!samples_all_time_) return;
    // Overlapping events count some threads twice. Reports then go by the process's own times.
    if (!events_.may_overlap()) raise(catalog, counter::cpu_time, events_.cpu_time());
    const times used = present_times();
    raise(catalog, counter::user_time, excess(used.user, before_.user));
    raise(catalog, counter::kernel_time, excess(used.kernel, before_.kernel));
    // One more, so that it is stored even where the kernel keeps no such figure.
    raise(catalog, counter::queued_time, excess(used.queued, before_.queued) + 1);
  }

  /// What the recorder itself dropped.
  void count_shed(catalog& catalog, const char* name, std::uint64_t count) {
    if (count == 0) return;
    catalog.counters[name] += count;
    shed_[name] += count;
  }

  /// Lost samples for which others with less of their stack stand in.
  void count_replaced(catalog& catalog, std::uint64_t count) {
    count_shed(catalog, counter::shed_stacks, count);
    replaced_ += count;
  }

  /// From the number that the kernel has lost.
  [[nodiscard]] std::uint64_t lost_samples(std::uint64_t lost) {
    return excess(lost, replaced_) + shed_[counter::lost_samples];
  }

  void count_losses(catalog& catalog) {
    using purpose = event_table::purpose;
    raise(catalog, counter::lost_samples, lost_samples(events_.lost(purpose::samples)));
    for (const purpose each :
         {purpose::mappings, purpose::switches, purpose::switch_stacks, purpose::probe})
      raise(catalog, loss_counter(each), events_.lost(each) + shed_[loss_counter(each)]);
    raise(catalog, counter::lost_wake_ups,
          events_.lost(purpose::wake_ups) + events_.lost(purpose::waker_stacks) +
              events_.lost(purpose::thread_ids) + shed_[counter::lost_wake_ups]);
  }

  void end_segment(const catalog& catalog) {
    for (const auto& [name, value] : catalog.counters) stored_[name] += value;
  }

 private:
  struct times {
    std::uint64_t user = 0;
    std::uint64_t kernel = 0;
    std::uint64_t queued = 0;  ///< How long the first threads have waited for a CPU.
  };

  /// Of the processes that were there at the start, and of all that they have waited for.
  [[nodiscard]] times present_times() const {
    times sum;
    for (const auto& [pid, started] : started_) {
      const auto found = process_times::of(pid);
      if (!found || found->started != started) continue;
      sum.user += found->user;
      sum.kernel += found->kernel;
      sum.queued += schedstat_of(pid, pid).queued;
    }
    return sum;
  }

  void raise(catalog& catalog, const char* name, std::uint64_t total) {
    if (total > stored_[name] + catalog.counted(name))
      catalog.counters[name] = total - stored_[name];
  }

  bool samples_all_time_;
  const event_set& events_;
  std::map<pid_t, std::uint64_t> started_;
  times before_;
  counters stored_;  // In earlier segments.
  counters shed_;
  std::uint64_t replaced_ = 0;
};

}  // namespace opcore::detail
