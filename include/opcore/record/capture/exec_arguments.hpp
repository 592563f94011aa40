#pragma once

#include <opcore/record/process/process_info.hpp>

namespace opcore::detail {

/// A process's arguments, if it still has that name. With another it has gone on to a further
/// program.
inline std::string arguments_of(pid_t pid, std::string_view comm) {
  constexpr std::size_t longest = 4096;
  std::string text = command_line_of(pid);
  if (text.empty() || read_setting(proc_path(pid, "comm")) != trim(comm)) return {};
  // What tells two commands apart is as often at the end as at the start.
  if (text.size() > longest) text.replace(longest / 2, text.size() - longest, " ... ");
  return text;
}

/// Reads the arguments of new programs as soon as their records arrive, on the thread that drains
/// the rings. By the time that the records are processed, a short program may have gone.
class exec_arguments {
 public:
  struct reading {
    pid_t pid = 0;
    std::uint64_t exec_time = 0;
    std::string text{};
  };

  void note(record raw, std::uint64_t time) {
    if (raw.type() != PERF_RECORD_COMM || (raw.misc() & PERF_RECORD_MISC_COMM_EXEC) == 0) return;
    byte_cursor in{raw.body()};
    const auto pid = in.read<pid_t>();
    unread_.push_back({pid, time, std::string{in.seek(8).c_string()}});
  }

  [[nodiscard]] bool is_waiting() const { return !unread_.empty(); }

  /// The record comes before the kernel has put the arguments in place, so this tries a few times.
  std::vector<reading> read() {
    constexpr int most_tries = 12;
    std::vector<reading> found;
    std::erase_if(unread_, [&](unread& each) {
      std::string text = arguments_of(each.pid, each.comm);
      if (text.empty()) return ++each.tries == most_tries || !exists(proc_path(each.pid, "exe"));
      found.push_back({each.pid, each.exec_time, std::move(text)});
      return true;
    });
    return found;
  }

 private:
  struct unread {
    pid_t pid;
    std::uint64_t exec_time;
    std::string comm;
    int tries = 0;
  };

  std::vector<unread> unread_;
};

}  // namespace opcore::detail
