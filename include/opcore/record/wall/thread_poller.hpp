#pragma once

#include <map>
#include <opcore/base/duration.hpp>
#include <opcore/record/process/process_info.hpp>
#include <opcore/record/runtimes/python_stacks.hpp>
#include <opcore/record/wall/stretch.hpp>
#include <set>

namespace opcore::detail {

/// One look at a thread from outside, without stopping it.
struct thread_reading {
  enum class subject : std::uint8_t { stack, forbidden_stack, state, run_delay };

  subject of{};
  pid_t pid = 0;
  pid_t tid = 0;
  /// It tells of one wait only if the thread did not run during this time.
  time_span read{};
  thread_state state{};
  std::uint64_t run_delay = 0;  ///< Its time on a run queue since it was created.
  long system_call = -1;        ///< -1 for a wait outside any, as in a page fault.
  std::uint64_t sp = 0;
  std::uint64_t pc = 0;
  std::string memory{};
  std::optional<python::python_stack> python{};
};

/// The waits whose stacks are read from outside. Those that began before the recording have no
/// switch at which the kernel could take one.
enum class polled_stacks : std::uint8_t { none, of_earlier_waits, all };

/// Reads from /proc what switch records do not tell: a blocked thread's stack, whether it has been
/// woken, and how long it has waited for a CPU. It runs on the thread that drains the rings, which
/// is the first to learn of a switch.
class thread_poller {
 public:
  /// `python` may be null.
  thread_poller(polled_stacks stacks, python_stacks* python) : stacks_{stacks}, python_{python} {}

  /// For a thread that was there before the recording.
  void add(pid_t pid, pid_t tid) {
    note_switch(pid, tid, thread_state::blocked, now());
    threads_[tid].last_switch = 0;
    if (stacks_ != polled_stacks::none) needs_stack_.insert(tid);
  }

  /// Each CPU's ring is read in turn, so switches come out of order.
  void note_switch(pid_t pid, pid_t tid, thread_state state, std::uint64_t time) {
    thread& known = threads_[tid];
    if (time < known.last_switch) return;
    state_checks_.erase({known.next_check, tid});
    known = {pid, time, time, state == thread_state::blocked ? time + shortest_check : 0};
    if (known.next_check != 0) state_checks_.emplace(known.next_check, tid);
    needs_delay_.insert(tid);
    if (state == thread_state::blocked && stacks_ == polled_stacks::all) {
      needs_stack_.insert(tid);
    } else {
      needs_stack_.erase(tid);
    }
  }

  /// Spends half a millisecond at most, and goes on where it stopped.
  std::vector<thread_reading> read() {
    std::vector<thread_reading> found;
    const auto look = [&](pid_t tid, bool (*read_into)(thread_reading&)) {
      thread_reading made{.pid = threads_.at(tid).pid, .tid = tid, .read = {now()}};
      if (!read_into(made)) return false;
      if (made.of == subject::stack && python_ != nullptr)
        made.python = python_->read_blocked(made.pid, tid, made.sp);
      made.read.until = now();
      found.push_back(std::move(made));
      return true;
    };
    take_turns(needs_stack_, last_stack_, 250'000, [&](pid_t tid) { look(tid, read_stack); });
    take_turns(needs_delay_, last_delay_, 150'000, [&](pid_t tid) { look(tid, read_run_delay); });
    const std::uint64_t start = now();
    while (!state_checks_.empty() && state_checks_.begin()->first <= start &&
           now() < start + 100'000) {
      const pid_t tid = state_checks_.extract(state_checks_.begin()).value().second;
      thread& known = threads_.at(tid);
      const bool is_asleep = look(tid, read_state) && found.back().state == thread_state::blocked;
      // The longer the wait, the less it matters exactly when it ends.
      const std::uint64_t pause = (start - known.waits_since) / 8;
      known.next_check = is_asleep ? start + std::clamp(pause, shortest_check, longest_check) : 0;
      if (is_asleep) state_checks_.emplace(known.next_check, tid);
      forget_if_done(tid);
    }
    return found;
  }

 private:
  using subject = thread_reading::subject;

  // Nanoseconds between two looks at the state of a blocked thread.
  static constexpr std::uint64_t shortest_check = 2'000'000;
  static constexpr std::uint64_t longest_check = 500'000'000;

  struct thread {
    pid_t pid = 0;
    std::uint64_t last_switch = 0;
    std::uint64_t waits_since = 0;
    std::uint64_t next_check = 0;  ///< 0 if there is none.
  };

  /// Serves the threads after `last` in a circle, until none is left or `budget` is spent.
  template <class Serve>
  void take_turns(std::set<pid_t>& waiting, pid_t& last, std::uint64_t budget, Serve serve) {
    for (const std::uint64_t end = now() + budget; !waiting.empty() && now() < end;) {
      const auto next = waiting.upper_bound(last);
      last = waiting.extract(next != waiting.end() ? next : waiting.begin()).value();
      serve(last);
      forget_if_done(last);
    }
  }

  void forget_if_done(pid_t tid) {
    if (threads_.at(tid).next_check == 0 && !needs_stack_.contains(tid) &&
        !needs_delay_.contains(tid))
      threads_.erase(tid);
  }

  static std::string file_of(const thread_reading& about, std::string_view name) {
    return read_setting(proc_path(about.pid, fmt::format("task/{}/{}", about.tid, name)));
  }

  /// The file has the call's number and arguments, or -1, and then the two registers.
  static bool read_stack(thread_reading& into) {
    errno = 0;
    const std::string line = file_of(into, "syscall");
    const bool is_forbidden = line.empty() && (errno == EACCES || errno == EPERM);
    into.of = is_forbidden ? subject::forbidden_stack : subject::stack;
    const auto words = split(line, ' ');
    if (words.size() < 3) return is_forbidden;
    into.system_call = parse_number<long>(words.front()).value_or(-1);
    into.sp = parse_number(words[words.size() - 2]).value_or(0);
    into.pc = parse_number(words.back()).value_or(0);
    into.memory = read_memory(into.tid, into.sp, std::size_t{512} * 1024);
    return true;
  }

  static bool read_run_delay(thread_reading& into) {
    const scheduler_times times = schedstat_of(into.pid, into.tid);
    if (times.running == 0 && times.queued == 0) return false;
    into.of = subject::run_delay;
    into.run_delay = times.queued;
    return true;
  }

  /// The state's letter follows the name, which is in parentheses and may hold anything.
  static bool read_state(thread_reading& into) {
    const stat_fields fields{proc_path(into.pid, fmt::format("task/{}/stat", into.tid))};
    if (!fields) return false;
    into.of = subject::state;
    into.state = fields.is_runnable() ? thread_state::runnable : thread_state::blocked;
    return true;
  }

  polled_stacks stacks_;
  python_stacks* python_;
  std::map<pid_t, thread> threads_;  // Those of which something is still to be read.
  std::set<pid_t> needs_stack_;
  std::set<pid_t> needs_delay_;
  std::set<std::pair<std::uint64_t, pid_t>> state_checks_;  // By when they are due.
  pid_t last_stack_ = 0;
  pid_t last_delay_ = 0;
};

}  // namespace opcore::detail
