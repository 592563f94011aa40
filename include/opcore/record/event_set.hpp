#pragma once

#include <opcore/record/process_info.hpp>
#include <opcore/record/ring.hpp>
#include <opcore/record/sampling_plan.hpp>
#include <set>

namespace opcore::detail {

/// In place of a process or thread: everything that runs.
inline constexpr pid_t whole_system = -1;

/// The open events of a recording. Threads and children inherit them, which needs one for each CPU.
class event_set {
 public:
  /// With `from_exec` the events stay off until their thread calls exec.
  event_set(const sampling_plan& plan, const ring_set& rings, catalog& names, bool from_exec)
      : rings_{rings}, from_exec_{from_exec} {
    sources_.push_back({&table.add(plan.tracker), {}});
    event_adder adder;
    for (const event_request& each : plan.events) {
      event described = describe_event(each.encodings.front().attr, each.name);
      described.unit_mask = each.unit_mask;
      const event_id id = adder.add(names, described);
      for (const auto& [attr, cpus] : each.encodings) {
        sources_.push_back({&table.add(attr), cpus});
        sources_.back().entry->event = id;
      }
    }
  }

  /// Covers every thread of a process, also those that start while this is being done.
  void attach(pid_t pid) {
    constexpr int most_passes = 8;
    std::set<pid_t> covered;
    for (int pass = 0; pass < most_passes; ++pass) {
      const std::size_t before = covered.size();
      for (const pid_t tid : threads_of(pid))
        if (covered.insert(tid).second) open_for(tid);
      if (covered.size() == before) break;
      may_overlap_ = pass > 0;
    }
    if (trackers_.empty())
      throw error{fmt::format("process {} has ended", pid), "",
                  "Give the id of a running process."};
  }

  void open_for(pid_t tid) {
    for (const auto& cpu : rings_.cpus) {
      for (const source& each : sources_) {
        if (!each.cpus.empty() && std::ranges::find(each.cpus, cpu.cpu) == each.cpus.end())
          continue;
        if (!open(*each.entry, tid, cpu)) return;
      }
    }
  }

  /// Whether a thread may have both inherited our events and been given its own.
  [[nodiscard]] bool may_overlap() const { return may_overlap_; }

  void disable() const {
    for (const auto* group : {&samplers_, &trackers_})
      for (const file& each : *group) ::ioctl(each.descriptor(), PERF_EVENT_IOC_DISABLE, 0);
  }

  [[nodiscard]] std::uint64_t cpu_time() const { return sum(trackers_, 0); }
  // A ring reports its losses only when there is room again, which at the end may be never.
  [[nodiscard]] std::uint64_t lost_samples() const { return sum(samplers_, 1); }
  [[nodiscard]] std::uint64_t lost_mappings() const { return sum(trackers_, 1); }

  event_table table;

 private:
  struct source {
    event_table::entry* entry;
    std::vector<int> cpus;
  };

  static std::uint64_t sum(const std::vector<file>& events, std::size_t word) {
    std::uint64_t total = 0;
    for (const file& each : events) total += read_event(each, word).value_or(0);
    return total;
  }

  /// False if the thread has exited.
  bool open(event_table::entry& entry, pid_t tid, const ring_set::pair& cpu) {
    perf_event_attr attr = entry.attr;
    attr.enable_on_exec = from_exec_ ? 1 : 0;
    attr.inherit = tid != whole_system ? 1 : 0;
    file opened = open_event(attr, tid, cpu.cpu);
    if (!opened && errno == ESRCH) return false;
    const int target = (entry.event ? cpu.samples : cpu.mappings)->descriptor();
    std::uint64_t id = 0;
    if (!opened || ::ioctl(opened.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, target) != 0 ||
        ::ioctl(opened.descriptor(), PERF_EVENT_IOC_ID, &id) != 0)
      throw failure(errno, tid);
    table.add_id(id, entry);
    if (!from_exec_) ::ioctl(opened.descriptor(), PERF_EVENT_IOC_ENABLE, 0);
    (entry.event ? samplers_ : trackers_).push_back(std::move(opened));
    return true;
  }

  static error failure(int cause, pid_t tid) {
    if ((cause == EACCES || cause == EPERM) && tid == whole_system)
      return error{
          "no permission to profile the whole system", "",
          "Run operf with sudo, or allow it with: sudo sysctl kernel.perf_event_paranoid=0"};
    if (cause == EACCES || cause == EPERM)
      return error{
          fmt::format(
              "no permission to profile process {}: it belongs to another user, or is protected",
              tid),
          "", "Run operf with sudo."};
    if (cause == EMFILE || cause == ENFILE)
      return error{"too many open files: each thread needs two for each CPU", "",
                   "Raise the hard limit, as with: sudo prlimit --nofile=1048576 operf ..."};
    return error{fmt::format("cannot open an event on thread {}: {}", tid, errno_text(cause)), "",
                 "Try fewer events, or cpu-clock."};
  }

  const ring_set& rings_;
  bool from_exec_;
  bool may_overlap_ = false;
  std::vector<source> sources_;
  std::vector<file> trackers_;
  std::vector<file> samplers_;
};

}  // namespace opcore::detail
