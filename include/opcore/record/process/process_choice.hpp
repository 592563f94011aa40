#pragma once

#include <map>
#include <opcore/record/process/process_info.hpp>
#include <set>

// Which running processes `operf --pid` means.
namespace opcore::detail {

/// Whether a recording takes in the descendants that its processes have already. Those that they
/// start later are always recorded.
enum class existing_children : std::uint8_t { included, left_out };

/// The processes and all below them, parents first. This process and its own are left out, unless
/// one of them is asked for.
inline std::vector<pid_t> with_descendants(const std::vector<pid_t>& roots) {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : ids_in("/proc"))
    if (const auto times = pid != ::getpid() ? process_times::of(pid) : std::nullopt)
      children.emplace(times->parent, pid);
  std::vector<pid_t> all = roots;
  std::set<pid_t> seen{roots.begin(), roots.end()};
  for (std::size_t i = 0; i < all.size(); ++i)
    for (auto [next, end] = children.equal_range(all[i]); next != end; ++next)
      if (seen.insert(next->second).second) all.push_back(next->second);
  return all;
}

/// By the name that `ps -e` shows, or else by the whole name of its program or script, of which the
/// kernel keeps only the start.
inline bool has_name(pid_t pid, std::string_view name) {
  constexpr std::size_t longest_comm = 15;
  const std::string comm = read_setting(proc_path(pid, "comm"));
  const std::string executable = executable_of(pid);
  if (comm == name || executable == name || base_name(executable) == name) return true;
  if (comm != name.substr(0, longest_comm)) return false;
  const std::string arguments = read_file(proc_path(pid, "cmdline")).value_or("");
  return std::ranges::any_of(split(arguments, '\0'),
                             [&](std::string_view each) { return base_name(each) == name; });
}

/// The processes of that name which we may profile.
inline std::vector<pid_t> processes_named(const std::string& name) {
  std::vector<pid_t> found;
  std::size_t forbidden = 0;
  for (const pid_t pid : ids_in("/proc")) {
    const auto times = has_name(pid, name) ? process_times::of(pid) : std::nullopt;
    if (!times || times->has_exited || pid == ::getpid() || times->parent == ::getpid()) continue;
    if (mappings_of(pid)) {
      found.push_back(pid);
    } else {
      ++forbidden;
    }
  }
  if (found.empty() && forbidden != 0)
    throw error{
        "no permission to profile '" + name + "': it belongs to another user, or is protected", "",
        "Run operf with sudo."};
  if (found.empty())
    throw error{"there is no process named '" + name + "'", "", "Find its name or id with ps -e."};
  return found;
}

/// From lists of ids and names, in their order. Ids may also come as `pidof` and `pgrep` print
/// them.
inline std::vector<pid_t> find_processes(const std::vector<std::string>& lists) {
  std::vector<pid_t> found;
  const auto add = [&](pid_t pid) {
    if (std::ranges::count(found, pid) == 0) found.push_back(pid);
  };
  for (const std::string& list : lists) {
    if (trim(list).empty())
      throw error{"--pid names no process", "", "Give it a process's id or name."};
    for (std::string item : split_list(list)) {
      if (item.find_first_not_of("0123456789 \t\r\n") != std::string::npos) {
        std::ranges::for_each(processes_named(item), add);
        continue;
      }
      std::ranges::replace_if(
          item, [](char c) { return c < '0'; }, ' ');
      for (std::string_view rest = item; !trim(rest).empty();) {
        const std::string_view word = take_word(rest);
        const auto pid = status_number(parse_number<pid_t>(word).value_or(0), "Tgid");
        if (!pid)
          throw error{fmt::format("there is no process {}", word), "",
                      "Find the id with ps or pgrep."};
        add(static_cast<pid_t>(*pid));
      }
    }
  }
  if (found.empty()) throw error{"--pid names no process", "", "Give it a process's id or name."};
  return found;
}

}  // namespace opcore::detail
