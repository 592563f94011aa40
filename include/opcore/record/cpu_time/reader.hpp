#pragma once

#include <sys/syscall.h>
#include <sys/wait.h>

#include <opcore/record/cpu_time/snapshot.hpp>
#include <opcore/record/session/target.hpp>

namespace opcore::detail {

/// Reads the CPU times of the recorded processes and their threads from the kernel.
class cpu_time_reader {
 public:
  explicit cpu_time_reader(const recording_target& target)
      : counts_children_{target.from_exec || target.children == existing_children::included} {
    // A parent's total takes in a child's whole life, whether or not we may record that child.
    const std::vector<pid_t> all = target.children == existing_children::included
                                       ? with_descendants(target.pids)
                                       : target.pids;
    for (const pid_t pid : all) {
      const auto times = process_times::of(pid);
      if (!times) continue;
      const std::uint64_t used = cpu_time_of(pid, *times);
      before_ += used;
      const bool is_outermost = !counts_children_ || std::ranges::count(all, times->parent) == 0;
      if (is_outermost) roots_[pid] = {times->started, used};
    }
  }

  /// `live` has parents before their children, so that one which is waited for meanwhile is missed
  /// and not counted twice. No more threads are read after `deadline`.
  cpu_time_snapshot read(const std::vector<pid_t>& live, std::uint64_t deadline) {
    cpu_time_snapshot present;
    std::uint64_t sum = 0;
    std::vector<pid_t> busy;
    std::map<pid_t, std::uint64_t> clocks;
    for (auto& [pid, known] : roots_) {
      if (const auto times = process_times::of(pid); times && times->started == known.started) {
        known.last = cpu_time_of(pid, *times);
        busy.push_back(pid);
      }
      sum += known.last;
    }
    for (const pid_t pid : live) {
      const auto times = roots_.contains(pid) ? std::nullopt : process_times::of(pid);
      if (!times) continue;
      const std::uint64_t found = cpu_time_of(pid, *times);
      sum += found;
      clocks[pid] = found;
      if (clocks_[pid] != found) busy.push_back(pid);
    }
    const bool is_whole = read_threads(busy, deadline, present);
    clocks_ = is_whole ? std::move(clocks) : decltype(clocks){};
    if (is_whole) present.total = excess(sum, before_);
    present.stolen = excess(stolen_time(), stolen_before_);
    present.time = now();
    return present;
  }

 private:
  struct root {
    std::uint64_t started = 0;
    std::uint64_t last = 0;
  };

  /// The eighth figure in the first line of /proc/stat, in ticks.
  static std::uint64_t stolen_time() {
    const std::string text = file::open_regular("/proc/stat").read_at(0, 256);
    std::string_view rest = text;
    for (int i = 0; i < 8; ++i) take_word(rest);
    return parse_number(take_word(rest)).value_or(0) * clock_tick();
  }

  /// Only for a child of ours that has exited, which this leaves a zombie.
  static std::optional<std::uint64_t> final_cpu_time_of(pid_t pid) {
    siginfo_t state{};
    rusage used{};
    if (::syscall(SYS_waitid, P_PID, pid, &state, WEXITED | WNOHANG | WNOWAIT, &used) != 0 ||
        state.si_pid != pid)
      return std::nullopt;
    const auto nanoseconds = [](timeval of) {
      return to_nanoseconds({of.tv_sec, of.tv_usec * 1000});
    };
    return nanoseconds(used.ru_utime) + nanoseconds(used.ru_stime);
  }

  [[nodiscard]] std::uint64_t cpu_time_of(pid_t pid, const process_times& times) const {
    if (const auto exact =
            times.has_exited && counts_children_ ? final_cpu_time_of(pid) : std::nullopt)
      return *exact;
    clockid_t clock{};
    const std::uint64_t own = ::clock_getcpuclockid(pid, &clock) == 0 ? now(clock) : 0;
    return own + (counts_children_ ? times.of_children : 0);
  }

  static std::optional<cpu_time_snapshot::thread> read_thread(pid_t pid, pid_t tid) {
    const stat_fields fields{proc_path(pid, fmt::format("task/{}/stat", tid))};
    if (!fields) return std::nullopt;
    // Some kernels keep no schedstat, and then the ticks must do.
    const std::uint64_t used =
        std::max(schedstat_of(pid, tid).running, fields.time(14) + fields.time(15));
    return cpu_time_snapshot::thread{pid, tid, used, fields.time(15), fields.is_exiting()};
  }

  /// False if time ran out. The next call then goes on where this one stopped.
  bool read_threads(const std::vector<pid_t>& processes, std::uint64_t deadline,
                    cpu_time_snapshot& into) {
    std::vector<std::pair<pid_t, pid_t>> threads;
    for (const pid_t pid : processes)
      for (const pid_t tid : threads_of(pid)) threads.emplace_back(pid, tid);
    for (std::size_t i = 0; i < threads.size(); ++i) {
      const auto [pid, tid] = threads[next_thread_++ % threads.size()];
      if (const auto found = read_thread(pid, tid)) into.threads.push_back(*found);
      if (i + 1 < threads.size() && now() > deadline) return false;
    }
    return true;
  }

  bool counts_children_;
  std::uint64_t stolen_before_ = stolen_time();
  std::uint64_t before_ = 0;
  std::map<pid_t, root> roots_;            // No recorded process will wait for these.
  std::map<pid_t, std::uint64_t> clocks_;  // At the last reading of their threads.
  std::size_t next_thread_ = 0;
};

}  // namespace opcore::detail
