#pragma once

#include <opcore/perf/process_tracker.hpp>
#include <opcore/record/heap/launch.hpp>
#include <opcore/record/heap/received.hpp>
#include <opcore/record/process/process_info.hpp>

namespace opcore::detail::heap {

/// Notices the programs and allocations that the hook cannot see, and warns of them.
class blind_spots {
 public:
  blind_spots(catalog& catalog, const process_tracker& tracker)
      : catalog_{catalog}, tracker_{tracker} {}

  /// For the message that the hook sends when it is loaded.
  void note_start(const message& head) {
    unhooked_.erase(head.pid);
    if (head.says == message::kind::own_allocator)
      with_own_allocator_.insert(tracker_.leader_comm(head.pid));
  }

  /// The process has exited, or has called exec.
  void note_end(pid_t pid, bool is_exec) {
    if (unhooked_.contains(pid)) give_up_on(pid);
    if (is_exec) unhooked_.insert(pid);
    if (const auto last = misses_python_pools_.extract(pid); last && last.mapped()) warn_of_pools();
  }

  /// For a block whose Python frames were read. The first few may precede all use of the pools.
  void note_python(const message& head) {
    const auto [entry, is_new] = misses_python_pools_.try_emplace(head.pid);
    if (head.sees_python_pools != 0) {
      entry->second = false;
    } else if (is_new) {
      const std::string variables = read_file(proc_path(head.pid, "environ")).value_or("");
      entry->second =
          !(variables.empty() ? environment("PYTHONMALLOC").starts_with("malloc")
                              : variables.find("PYTHONMALLOC=malloc") != std::string::npos);
    }
  }

  void finish(const channel& shared, bool has_lost_messages) {
    while (!unhooked_.empty()) give_up_on(*unhooked_.begin());
    for (const auto& each : misses_python_pools_)
      if (each.second) warn_of_pools();
    if (shared.is_bypassed)
      catalog_.warn(
          {"a process forbade the heap hook to change its allocator's symbols, so a free that is "
           "found with dlsym or RTLD_DEEPBIND would look like a leak. alloc_space may lack such "
           "allocations; peak_space and inuse_space are left out",
           std::string{"Allow mprotect, or writes to /proc/self/mem. "} + other_ways});
    if (shared.has_hidden_process)
      catalog_.warn(
          {"a child was forked into another pid namespace, so its allocations are missing",
           "Run operf inside that namespace."});
    if (has_lost_messages)
      catalog_.warn(
          {"the recorder, or a thread in the heap hook, was stopped for too long, and "
           "allocations or frees were lost. alloc_space is a lower bound; peak_space, "
           "and inuse_space from then on, are left out",
           "Record again."});
    warn_of(without_hook_, "did not load the heap hook",
            "A static, 32-bit, musl or set-user-ID program cannot, nor one that has lost "
            "LD_PRELOAD, changed its user or entered a container. ");
    warn_of(with_own_allocator_, "used an allocator that the heap hook cannot see",
            "It may be Go's, a sanitizer's, or a malloc that is built in. ");
  }

 private:
  void warn_of_pools() {
    catalog_.warn(
        {"Python's objects of up to 512 bytes are not counted, since it was loaded "
         "late or was told which allocator to use",
         "Set PYTHONMALLOC=malloc to have it take them from malloc."});
  }

  void give_up_on(pid_t pid) {
    unhooked_.erase(pid);
    if (std::string name = tracker_.leader_comm(pid); !name.empty())
      without_hook_.insert(std::move(name));
  }

  void warn_of(const std::set<std::string>& programs, const char* what, const std::string& cause) {
    constexpr std::size_t most_named = 5;
    if (programs.empty()) return;
    std::vector<std::string> names{programs.begin(), programs.end()};
    names.resize(std::min(names.size(), most_named));
    catalog_.warn({fmt::format("{}{} {}, so the allocations there are missing", join(names, ", "),
                               programs.size() > most_named ? " and others" : "", what),
                   cause + other_ways});
  }

  catalog& catalog_;
  const process_tracker& tracker_;
  std::set<pid_t> unhooked_;  // They have called exec, and the hook has not been heard from.
  std::set<std::string> without_hook_;
  std::set<std::string> with_own_allocator_;
  std::map<pid_t, bool> misses_python_pools_;
};

}  // namespace opcore::detail::heap
