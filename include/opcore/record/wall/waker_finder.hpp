#pragma once

#include <opcore/record/events/wake_up_events.hpp>
#include <opcore/record/session/segment.hpp>
#include <opcore/record/wall/thread_clock.hpp>
#include <unordered_set>

namespace opcore::detail {

/// Works out who has woken a recorded thread, from the records of the `wake_up_events`.
class waker_finder : boost::noncopyable {
 public:
  waker_finder(recording_segment& segment, thread_clock& clock, const wake_up_events& events)
      : segment_{segment}, catalog_{segment.catalog}, clock_{clock}, events_{events} {
    ++catalog_.counters[counter::wake_ups];  // One more, so that it is stored even if none comes.
  }

  void observe(record raw, const event_table::entry& writer) try {
    if (raw.type() != PERF_RECORD_SAMPLE) return follow_names(raw);
    sample_record sampled = decode_sample(raw, writer.attr, true);
    byte_cursor data{sampled.raw_data};
    const std::uint8_t context = data.seek(2).u8();
    const auto host_id = data.seek(4).read<pid_t>();
    if (writer.serves == event_table::purpose::thread_ids) {
      own_ids_[host_id] = sampled.user.tid;
      return;
    }
    const auto woken = own_id(data.seek(events_.woken_at).read<pid_t>());
    if (!woken || !clock_.has(*woken)) return;
    const bool has_stack = writer.serves == event_table::purpose::waker_stacks;
    waker found{kind_of(sampled, context, host_id)};
    // The kernel may also show a thread's own events its being woken by another.
    if (has_stack && (found.is != waker::kind::thread || !clock_.has(sampled.user.tid))) return;
    if (!has_stack) ++catalog_.counters[counter::wake_ups];
    if (is_second_report(sampled, *woken, has_stack) && !has_stack) return;
    if (found.is == waker::kind::thread || found.is == waker::kind::exit)
      add_thread(found, sampled);
    if (has_stack)
      found.stack = segment_.code.with_tail_calls(
          segment_.builder.stack_of(sampled, writer.attr, raw.cpu_mode()));
    clock_.note_wake_up(*woken, catalog_.add(found), sampled.user.time);
  } catch (const malformed&) {
    ++catalog_.counters[counter::damaged_records];
  }

  /// Call when a recorded thread exits, after which it may still wake one.
  void note_exit(pid_t tid) { exited_.insert(tid); }

 private:
  /// What the kernel's functions on a waker's stack reveal.
  enum clue : std::uint8_t { timer = 1, exiting = 2, local_packet = 4, interrupted = 8 };

  /// The last wake-up on a CPU. Both events report one that a recorded thread makes.
  struct report {
    pid_t waker = 0;
    pid_t woken = 0;
    bool has_stack = false;

    friend bool operator==(const report&, const report&) = default;
  };

  bool is_second_report(const sample_record& sampled, pid_t woken, bool has_stack) {
    report& last = last_reports_[sampled.cpu];
    const bool is_second = last == report{sampled.user.tid, woken, !has_stack};
    last = is_second ? report{} : report{sampled.user.tid, woken, has_stack};
    return is_second;
  }

  [[nodiscard]] std::optional<pid_t> own_id(pid_t host_id) const {
    if (!events_.thread_ids) return host_id;
    const pid_t* found = find_value(own_ids_, host_id);
    return found != nullptr ? std::optional{*found} : std::nullopt;
  }

  waker::kind kind_of(const sample_record& sampled, std::uint8_t context, pid_t host_id) {
    constexpr unsigned in_interrupt = wake_up_events::in_interrupt;
    constexpr unsigned in_soft_interrupt = 0x10;
    unsigned clues = 0;
    const word_span chain = sampled.callchain;
    for (std::size_t i = 1; i < chain.size() && chain[i] < PERF_CONTEXT_MAX; ++i)
      clues |= memoized(clues_, chain[i], [&] { return clue_at(chain[i] - 1); });
    if ((context & (in_interrupt | in_soft_interrupt)) == 0 && host_id != 0)
      return (clues & exiting) != 0 ? waker::kind::exit : waker::kind::thread;
    if ((clues & timer) != 0) return waker::kind::timer;
    // The sender of a packet for this machine delivers it itself, in a soft interrupt.
    if ((context & in_interrupt) == 0 && (clues & (local_packet | interrupted)) == local_packet)
      return (clues & exiting) != 0 ? waker::kind::exit : waker::kind::thread;
    return waker::kind::interrupt;
  }

  unsigned clue_at(std::uint64_t address) {
    const symbol* function =
        segment_.code.name(segment_.builder.kernel().locate(runtime_address{address}));
    const std::string_view whole = function != nullptr ? std::string_view{function->name} : "";
    const std::string_view name = whole.substr(0, whole.find('.'));
    const auto is_among = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, name) != 0;
    };
    if (is_among({"hrtimer_wakeup", "__hrtimer_run_queues", "hrtimer_interrupt", "process_timeout",
                  "call_timer_fn", "run_timer_softirq", "hrtimer_run_softirq"}))
      return timer;
    if (name == "do_exit") return exiting;
    if (name == "process_backlog") return local_packet;
    return is_among({"irq_exit", "irq_exit_rcu", "__irq_exit_rcu", "run_ksoftirqd", "do_idle"}) ||
                   interrupt_code::is_entry(name)
               ? interrupted
               : 0;
  }

  /// Nothing but its ids and name is kept of a process that is not recorded.
  void add_thread(waker& found, const sample_record& sampled) {
    const pid_t pid = sampled.user.pid;
    const pid_t tid = sampled.user.tid;
    process_tracker& tracker = segment_.builder.tracker();
    if (clock_.has(tid) || (found.is == waker::kind::exit && exited_.contains(tid))) {
      found.task = tracker.task_of(pid, tid);
      if (found.is == waker::kind::thread && events_.with_stacks)  // Unless the stack comes.
        found.stack = catalog_.add(stack_id::empty, truncation_mark(stack_end::no_copy));
      return;
    }
    found.is = waker::kind::thread;
    found.task =
        catalog_.add(task{.pid = pid, .tid = tid, .comm = name_of(pid), .host = tracker.host});
  }

  /// A process that has only written to a pipe is gone before /proc can be asked.
  void follow_names(record raw) {
    constexpr std::size_t most_names = 1U << 18U;
    byte_cursor in{raw.body()};
    if (names_.size() > most_names) names_.clear();
    if (raw.type() == PERF_RECORD_COMM) {
      const auto [pid, tid] = in.read<std::array<pid_t, 2>>();
      if (pid == tid && pid > 0) names_[pid] = in.c_string();
    } else if (raw.type() == PERF_RECORD_FORK) {
      const auto [pid, parent, tid] = in.read<std::array<pid_t, 3>>();
      exited_.erase(tid);
      if (pid != parent && pid > 0) names_[pid] = std::string{name_of(parent)};
    }
  }

  /// That of a kernel's worker goes on with its present job.
  const std::string& name_of(pid_t pid) {
    return memoized(names_, pid, [&]() -> std::string {
      if (pid == 0) return "[outside this container]";
      const std::string name = read_setting(proc_path(pid, "comm"));
      return name.starts_with("kworker/") ? name.substr(0, name.find_first_of("+-")) : name;
    });
  }

  recording_segment& segment_;
  catalog& catalog_;
  thread_clock& clock_;
  const wake_up_events& events_;
  boost::unordered_flat_map<pid_t, pid_t> own_ids_;           // By the host's.
  boost::unordered_flat_map<std::uint64_t, unsigned> clues_;  // By return address.
  std::map<int, report> last_reports_;
  std::unordered_map<pid_t, std::string> names_;
  std::unordered_set<pid_t> exited_;
};

}  // namespace opcore::detail
