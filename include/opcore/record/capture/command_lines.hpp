#pragma once

#include <opcore/perf/process_tracker.hpp>
#include <opcore/record/capture/exec_arguments.hpp>

namespace opcore::detail {

/// Gives processes their arguments, which only /proc has, and only while they run.
///
/// A forked child starts with those of its parent. Servers then give it a title, and go on changing
/// that with its state, so it keeps the first title that we see.
class command_lines {
 public:
  void add(exec_arguments::reading read) {
    early_[{read.exec_time, read.pid}] = std::move(read.text);
  }

  void note_fork(pid_t pid) { unread_[pid] = {.next_look = now() + first_wait}; }
  void note_exec(pid_t pid) { unread_[pid] = {.is_after_exec = true}; }
  void note_end(pid_t pid) { unread_.erase(pid); }

  /// Call when all records up to `time` have been added.
  void update(process_tracker& tracker, std::uint64_t time) {
    for (auto next = unread_.begin(); next != unread_.end();) {
      auto& [pid, state] = *next;
      const bool is_due = now() >= state.next_look;
      if (is_due) state.next_look = now() + (state.wait *= 2);
      const bool is_done = is_due && (look(tracker, pid, state) || state.wait > longest_wait);
      next = is_done ? unread_.erase(next) : std::next(next);
    }
    early_.erase(early_.begin(), early_.lower_bound({time - std::min(time, longest_wait), 0}));
  }

  /// For a process that is about to get its first sample. One that has gone has only its name.
  void complete(process_tracker& tracker, pid_t pid) {
    const auto found = unread_.find(pid);
    if (found != unread_.end() && look(tracker, pid, found->second)) unread_.erase(found);
    if (auto& known = tracker.process_of(pid).cmdline; !known)
      known = std::make_shared<const std::string>(tracker.leader_comm(pid));
  }

 private:
  static constexpr std::uint64_t first_wait = 4'000'000;
  static constexpr std::uint64_t longest_wait = 2'000'000'000;

  struct unread {
    bool is_after_exec = false;
    std::uint64_t next_look = 0;
    std::uint64_t wait = first_wait;
  };

  /// True if it needs no further look.
  bool look(process_tracker& tracker, pid_t pid, const unread& state) {
    process_tracker::process& owner = tracker.process_of(pid);
    auto read = early_.extract({owner.created, pid});
    std::string text =
        read ? std::move(read.mapped()) : arguments_of(pid, tracker.leader_comm(pid));
    if (text.empty()) return false;
    if (owner.cmdline && *owner.cmdline == text) return state.is_after_exec;
    owner.cmdline = std::make_shared<const std::string>(std::move(text));
    return true;
  }

  std::map<pid_t, unread> unread_;
  std::map<std::pair<std::uint64_t, pid_t>, std::string> early_;  // By the time of the exec.
};

}  // namespace opcore::detail
