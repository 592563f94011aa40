#pragma once

#include <fmt/ranges.h>

#include <map>
#include <opcore/record/count/counter_set.hpp>
#include <opcore/record/events/pmu_directory.hpp>
#include <opcore/record/process/process_info.hpp>
#include <set>

namespace opcore::detail {

enum class counting_mode { command, system, cpus, processes, threads };

/// What is counted when it is not a command of ours: CPUs, or processes or threads that are
/// running.
class counting_target {
 public:
  counting_target(counting_mode mode, const std::vector<int>& ids) : mode_{mode} {
    const std::vector<int> online = online_cpus();
    if (mode == counting_mode::system) ids_.insert(online.begin(), online.end());
    for (const int id : ids) {
      if (mode != counting_mode::cpus) {
        add_task(id);
      } else if (std::ranges::find(online, id) != online.end()) {
        ids_.insert(id);
      } else {
        throw error{fmt::format("CPU {} is not online", id), "",
                    "Choose among " + read_setting("/sys/devices/system/cpu/online") + "."};
      }
    }
  }

  [[nodiscard]] bool is_cpus() const {
    return mode_ == counting_mode::system || mode_ == counting_mode::cpus;
  }

  [[nodiscard]] std::string description() const {
    if (mode_ == counting_mode::system) return "the whole system";
    const bool is_process = mode_ == counting_mode::processes;
    return fmt::format("{}{} {}",
                       is_cpus()    ? "CPU"
                       : is_process ? "process"
                                    : "thread",
                       ids_.size() == 1 ? ""
                       : is_process     ? "es"
                                        : "s",
                       fmt::join(ids_, ","));
  }

  /// False if threads were starting so fast that some may have been missed.
  bool attach(counter_set& counters) const {
    if (mode_ == counting_mode::processes) return attach_to_processes(counters);
    for (const int id : ids_)
      is_cpus() ? counters.add_cpu(id) : counters.add_thread(id, counter_set::reach::thread);
    return true;
  }

  /// CPUs never end.
  [[nodiscard]] bool has_ended() const {
    return !is_cpus() && std::ranges::none_of(ids_, [&](int id) { return is_running(id); });
  }

 private:
  void add_task(pid_t given) {
    const bool is_process = mode_ == counting_mode::processes;
    const auto id =
        static_cast<pid_t>(status_number(given, is_process ? "Tgid" : "Pid").value_or(0));
    started_[id] = process_times::of(id).value_or(process_times{}).started;
    if (!is_running(id))
      throw error{fmt::format("there is no {} {}", is_process ? "process" : "thread", given), "",
                  is_process ? "Find the id with ps or pgrep." : "Find the id with ps -eL."};
    ids_.insert(id);
  }

  [[nodiscard]] bool is_running(pid_t id) const {
    const auto times = process_times::of(id);
    if (!times || times->has_exited || times->started != started_.at(id)) return false;
    // A first thread that exits stays as a zombie while its process lives.
    return mode_ == counting_mode::processes ||
           !field_of(read_file(proc_path(id, "status")).value_or(""), "State").starts_with('Z');
  }

  [[nodiscard]] std::set<pid_t> all_threads() const {
    std::set<pid_t> threads;
    for (const pid_t pid : ids_)
      for (const pid_t tid : threads_of(pid)) threads.insert(tid);
    return threads;
  }

  /// A thread that starts meanwhile may or may not have inherited counters. Giving it its own
  /// could count it twice, so the whole attempt is made again.
  bool attach_to_processes(counter_set& counters) const {
    constexpr int most_attempts = 8;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      counters.clear();
      const std::set<pid_t> threads = all_threads();
      for (const pid_t tid : threads) counters.add_thread(tid, counter_set::reach::descendants);
      if (std::ranges::includes(threads, all_threads())) return true;
    }
    return false;
  }

  counting_mode mode_;
  std::set<int> ids_;
  std::map<pid_t, std::uint64_t> started_;  // Tells a task from a later one with the same id.
};

}  // namespace opcore::detail
