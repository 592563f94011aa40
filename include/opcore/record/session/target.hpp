#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/base/host.hpp>
#include <opcore/model/instruction_effect.hpp>
#include <opcore/model/recording_info.hpp>
#include <opcore/record/events/event_set.hpp>
#include <opcore/record/heap/channel.hpp>
#include <opcore/record/process/cgroups.hpp>
#include <opcore/record/runtimes/node_launch.hpp>

namespace opcore::detail {

/// What to record.
struct recording_target {
  std::vector<pid_t> pids{};  ///< None means the whole system.
  existing_children children = existing_children::left_out;
  bool from_exec = false;  ///< The process is about to call exec, and is recorded from then on.
  bool starts_paused = false;
  std::vector<int> cpus{};  ///< None means all.
  std::string cgroup{};
  /// If any, only samples of these programs and files are kept.
  std::vector<std::string> images{};
  /// If not empty, the samples of threads of that name are dropped.
  std::string ignored_threads{};
  std::string vmlinux{};
  /// The command, any other name for the host, and how reports are to separate samples.
  recording_info info{};

  effect_decoder decoder = nullptr;  ///< Without one, code that has no unwind rules cuts stacks.

  node_launch* node = nullptr;    ///< If the command's environment has been changed for node.
  heap::channel* heap = nullptr;  ///< If the command loads the heap hook.

  [[nodiscard]] bool is_whole_system() const { return pids.empty(); }
};

/// Reads a list such as `0,2-5`.
inline std::vector<int> parse_cpu_list(const std::string& text) {
  const std::string present = read_setting("/sys/devices/system/cpu/present");
  const auto known = parse_ranges(present).value_or(online_cpus());
  auto cpus = parse_ranges(text).value_or(std::vector<int>{});
  if (cpus.empty())
    throw error{"'" + text + "' is not a list of CPUs", "", "Write it as in 0,2-5."};
  for (const int each : cpus)
    if (std::ranges::count(known, each) == 0)
      throw error{fmt::format("there is no CPU {}", each), "", "Choose among " + present + "."};
  return cpus;
}

/// A CPU that is offline gets rings too, unless they would use up an ordinary user's allowance.
inline std::vector<int> cpus_to_prepare(const recording_target& target) {
  const auto present = parse_ranges(read_setting("/sys/devices/system/cpu/present"));
  const bool has_room = target.is_whole_system() || ::geteuid() == 0;
  return has_room && present && !present->empty() ? *present : online_cpus();
}

/// The CPUs that the target may run on now. None for the whole system.
inline std::vector<int> allowed_cpus(const recording_target& target) {
  if (!target.cpus.empty()) return target.cpus;
  std::set<int> allowed;
  for (const pid_t pid : target.pids)
    for (const pid_t tid : threads_of(pid)) {
      const std::string status = read_file(proc_path(tid, "status")).value_or("");
      const auto own = parse_ranges(field_of(status, "Cpus_allowed_list"));
      if (own) allowed.insert(own->begin(), own->end());
    }
  return {allowed.begin(), allowed.end()};
}

/// Adds this machine and the present time.
inline recording_info started_here(recording_info info) {
  const utsname host = host_names();
  // Only the first CPU's entry is read: on a large machine the whole file is slow.
  const std::string cpu = file::open_regular("/proc/cpuinfo").read_at(0, 1024);
  if (info.host.empty()) info.host = host.nodename;
  info.kernel_release = host.release;
  info.machine = host.machine;
  info.cpu = field_of(cpu, "model name");
  info.cpu_mhz = parse_decimal(field_of(cpu, "cpu MHz")).value_or(0);
  info.started = now(CLOCK_REALTIME);
  return info;
}

}  // namespace opcore::detail
