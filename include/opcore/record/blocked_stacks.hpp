#pragma once

#include <map>
#include <opcore/base/duration.hpp>
#include <opcore/record/process_info.hpp>

namespace opcore::detail {

/// A blocked thread as it was read from outside, without stopping it.
struct blocked_stack {
  pid_t pid = 0;
  pid_t tid = 0;
  /// It is the stack of one wait only if the thread did not run between these two times.
  std::uint64_t read_from = 0;
  std::uint64_t read_until = 0;
  bool is_forbidden = false;
  long system_call = -1;  ///< -1 for a wait outside any, as in a page fault.
  std::uint64_t sp = 0;
  std::uint64_t pc = 0;
  std::string memory{};
};

/// Reads each blocked thread once. It runs on the thread that drains the rings, which is the first
/// to learn of a switch.
class blocked_stacks {
 public:
  void add(pid_t pid, pid_t tid) { threads_[tid] = {pid, 0, true}; }

  /// Each CPU's ring is read in turn, so switches come out of order.
  void note_switch(pid_t pid, pid_t tid, bool blocks, std::uint64_t time) {
    thread& known = threads_[tid];
    if (time >= known.time) known = {pid, time, blocks};
  }

  /// Spends a quarter of a millisecond at most, and goes on where it stopped.
  std::vector<blocked_stack> read() {
    std::vector<blocked_stack> found;
    std::erase_if(threads_, [](const auto& each) { return !each.second.is_blocked; });
    for (const std::uint64_t end = now() + 250'000; !threads_.empty() && now() < end;) {
      const auto next = threads_.upper_bound(last_read_);
      const auto taken = threads_.extract(next != threads_.end() ? next : threads_.begin());
      last_read_ = taken.key();
      if (auto stack = read(taken.mapped().pid, taken.key())) found.push_back(std::move(*stack));
    }
    return found;
  }

 private:
  struct thread {
    pid_t pid = 0;
    std::uint64_t time = 0;
    bool is_blocked = false;
  };

  /// The file has the call's number and arguments, or -1, and then the two registers.
  static std::optional<blocked_stack> read(pid_t pid, pid_t tid) {
    blocked_stack found{.pid = pid, .tid = tid, .read_from = now()};
    errno = 0;
    const std::string line = read_setting(proc_path(pid, fmt::format("task/{}/syscall", tid)));
    found.is_forbidden = line.empty() && (errno == EACCES || errno == EPERM);
    if (const auto words = split(line, ' '); words.size() >= 3) {
      found.system_call = parse_number<long>(words.front()).value_or(-1);
      found.sp = parse_number(words[words.size() - 2]).value_or(0);
      found.pc = parse_number(words.back()).value_or(0);
      found.memory = read_memory(tid, found.sp, std::size_t{512} * 1024);
    } else if (!found.is_forbidden) {
      return std::nullopt;
    }
    found.read_until = now();
    return found;
  }

  std::map<pid_t, thread> threads_;
  pid_t last_read_ = 0;
};

}  // namespace opcore::detail
