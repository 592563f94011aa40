#pragma once

#include <opcore/record/recording_target.hpp>

namespace opcore::detail {

/// Keeps a recording's totals of time and losses, of which each segment stores its own share.
class recording_counters {
 public:
  recording_counters(const recording_target& target, const event_set& events)
      : pid_{target.pid},
        samples_all_time_{target.pid != whole_system && target.cpus.empty()},
        events_{events},
        before_{process_times::of(pid_).value_or(process_times{})} {}

  void count_time(catalog& names, std::uint64_t sampled_for) {
    raise(names, counter::wall_time, sampled_for);
    if (!samples_all_time_) return;
    // Overlapping events count some threads twice. Reports then go by the process's own times.
    if (!events_.may_overlap()) raise(names, counter::cpu_time, events_.cpu_time());
    const auto times = process_times::of(pid_);
    if (!times || times->started != before_.started) return;
    raise(names, counter::user_time, times->user - std::min(times->user, before_.user));
    raise(names, counter::kernel_time, times->kernel - std::min(times->kernel, before_.kernel));
    // One more, so that it is stored even where the kernel keeps no such figure.
    raise(names, counter::queued_time,
          std::max(queued_time(), queued_before_) - queued_before_ + 1);
  }

  /// What the recorder itself dropped.
  void count_shed(catalog& names, const char* name, std::uint64_t count) {
    if (count == 0) return;
    names.counters[name] += count;
    shed_[name] += count;
  }

  void count_losses(catalog& names) {
    using purpose = event_table::purpose;
    for (const purpose each : {purpose::samples, purpose::mappings, purpose::switches,
                               purpose::switch_stacks, purpose::probe})
      raise(names, loss_counter(each), events_.lost(each) + shed_[loss_counter(each)]);
  }

  void end_segment(const catalog& names) {
    for (const auto& [name, value] : names.counters) stored_[name] += value;
  }

 private:
  /// How long the first thread has waited for a CPU.
  [[nodiscard]] std::uint64_t queued_time() const {
    const std::string text = read_setting(proc_path(pid_, "schedstat"));
    const auto fields = split(text, ' ');
    return fields.size() > 1 ? parse_number(fields[1]).value_or(0) : 0;
  }

  void raise(catalog& names, const char* name, std::uint64_t total) {
    if (total > stored_[name] + names.counted(name)) names.counters[name] = total - stored_[name];
  }

  pid_t pid_;
  bool samples_all_time_;
  const event_set& events_;
  process_times before_;
  std::uint64_t queued_before_ = queued_time();
  counters stored_;  // In earlier segments.
  counters shed_;
};

}  // namespace opcore::detail
