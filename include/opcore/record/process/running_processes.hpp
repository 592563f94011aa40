#pragma once

#include <opcore/model/recording_info.hpp>
#include <opcore/record/capture/remapped_text.hpp>

namespace opcore::detail {

/// A start time has a resolution of 10 ms. Its last digits come from the boot's id, which tells
/// apart the processes of one pid on machines that all start alike.
inline std::uint64_t creation_time(pid_t pid) {
  static const std::uint64_t of_boot =
      std::hash<std::string>{}(read_file("/proc/sys/kernel/random/boot_id").value_or(""));
  return process_times::of(pid).value_or(process_times{}).started + of_boot % 10'000'000;
}

/// Tells a `sample_builder` of a process as it is now: the kernel reports only what changes.
template <class Builder>
void describe_running_process(Builder& builder, pid_t pid) {
  std::size_t live_threads = 0;
  for (const pid_t tid : threads_of(pid)) {
    const auto comm = read_file(proc_path(tid, "comm")).value_or("");
    if (comm.empty()) continue;
    builder.tracker().rename(pid, tid, std::string_view{comm}.substr(0, comm.size() - 1));
    ++live_threads;
  }
  auto mappings = mappings_of(pid).value_or(std::vector<mapping_record>{});
  restore_remapped_text(mappings);
  std::erase_if(mappings, [](const mapping_record& each) { return !each.executable; });
  if (mappings.empty()) {
    // The kernel's own threads have no command line. The others' mappings are closed to us.
    if (!read_file(proc_path(pid, "cmdline")).value_or("").empty())
      builder.tracker().mark_as_hidden(pid);
    return;
  }
  const std::string executable = executable_of(mappings.front().tid);
  std::stable_partition(mappings.begin(), mappings.end(),
                        [&](const mapping_record& each) { return each.path == executable; });
  const std::uint64_t created = builder.tracker().process_of(pid).created;
  builder.tracker().exec(pid, created != 0 ? created : creation_time(pid));
  builder.tracker().process_of(pid).live_threads = live_threads;
  for (const mapping_record& each : mappings) builder.map_user(each);
}

/// A warning if any of these processes, whose command has exited, still runs.
inline std::optional<notice> survivors_warning(const std::vector<pid_t>& processes) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> named;
  std::size_t count = 0;
  for (const pid_t pid : processes) {
    const stat_fields state{proc_path(pid, "stat")};
    if (state && !state.is_exiting() && ++count <= most_named)
      named.push_back(fmt::format("{} ({})", read_setting(proc_path(pid, "comm")), pid));
  }
  if (count == 0) return std::nullopt;
  if (count > most_named) named.emplace_back("and others");
  return notice{
      fmt::format("the command exited while {} still running, so the recording lacks the "
                  "rest of {} work: {}",
                  count == 1 ? "a child was" : fmt::format("{} children were", count),
                  count == 1 ? "its" : "their", join(named, ", ")),
      "Let the command wait for its children, as in: sh -c '... & wait'. Keep a server in "
      "the foreground, or attach to it with --pid."};
}

/// In a container, all processes outside it have the pid 0, like the idle task.
inline bool sees_all_processes() {
  const std::string space = read_link("/proc/self/ns/pid");
  return space.empty() || space == "pid:[4026531836]";  // The kernel's fixed number for the first.
}

}  // namespace opcore::detail
