#pragma once

#include <opcore/record/session/segment.hpp>
#include <opcore/record/wall/system_calls.hpp>
#include <opcore/record/wall/thread_clock.hpp>
#include <opcore/record/wall/thread_poller.hpp>
#include <opcore/record/wall/waker_finder.hpp>

namespace opcore::detail {

/// For `operf --wall`: adds the time that threads spend off the CPU to a segment's samples. Each
/// such sample ends in a frame that says what the thread was waiting in.
class wall_recorder : boost::noncopyable {
 public:
  wall_recorder(recording_segment& segment, const std::optional<wake_up_events>& wake_ups)
      : segment_{segment},
        catalog_{segment.catalog},
        waits_{catalog_.add(image{.kind = image_kind::unknown, .path = wait_image})},
        clock_{catalog_[event_id{}].period,
               [this](pid_t pid, pid_t tid) { return task_of(pid, tid); },
               [this](const auto& past) { emit(past); }, wake_ups.has_value()} {
    if (wake_ups) wakers_.emplace(segment, clock_, *wake_ups);
  }

  /// For a thread that was there before the recording.
  void start(pid_t pid, pid_t tid, thread_state state, std::uint64_t time) {
    clock_.attach(pid, tid, state, time);
  }

  /// Readings come in order of time, and are used when the records have caught up with them.
  void add(thread_reading read) { coming_.push_back(std::move(read)); }

  /// Sees each record before the builder does, in order of time.
  void observe(record raw, const event_table::entry& writer, std::uint64_t time) {
    use_readings_until(time);
    using purpose = event_table::purpose;
    byte_cursor in{raw.body()};
    if (writer.serves == purpose::wake_ups || writer.serves == purpose::waker_stacks ||
        writer.serves == purpose::thread_ids) {
      wakers_->observe(raw, writer);
    } else if (raw.type() == PERF_RECORD_SWITCH) {
      const auto [pid, tid] = in.read<std::array<std::int32_t, 2>>();
      const auto cpu = in.seek(16).read<std::int32_t>();
      if (pid > 0) clock_.enter(pid, tid, cpu, state_after_switch(raw), time);
    } else if (raw.type() == PERF_RECORD_FORK) {
      const auto [pid, parent_pid, tid] = in.read<std::array<std::int32_t, 3>>();
      clock_.fork(pid, tid, time);
    } else if (raw.type() == PERF_RECORD_EXIT) {
      const auto tid = in.seek(8).read<std::int32_t>();
      clock_.exit(tid, time);
      if (wakers_) wakers_->note_exit(tid);
    } else if (raw.type() == PERF_RECORD_COMM && (raw.misc() & PERF_RECORD_MISC_COMM_EXEC) != 0) {
      const auto pid = in.read<std::int32_t>();
      // The caller takes the leader's id, and no record ends its own.
      clock_.exit_process(pid, time);
      clock_.enter(pid, pid, -1, thread_state::running, time);
    } else if (raw.type() == PERF_RECORD_SAMPLE && writer.event) {
      const sample_record sampled = decode_sample(raw, writer.attr, false);
      clock_.note_running_sample(sampled.user.tid, sampled.period, time);
    } else if (raw.type() == PERF_RECORD_SAMPLE && writer.serves == purpose::switch_stacks) {
      sample_record sampled = decode_sample(raw, writer.attr, true);
      ++catalog_.counters[counter::switch_stacks];
      clock_.expect_switch(sampled.user.tid,
                           segment_.builder.stack_of(sampled, writer.attr, raw.cpu_mode()));
    }
  }

  /// `time` is that up to which all records have been observed.
  void advance(std::uint64_t time) {
    use_readings_until(time);
    clock_.advance(time);
    store_late_wakers();
  }

  void finish(std::uint64_t time) {
    use_readings_until(~std::uint64_t{0});
    segment_.idle_tasks = clock_.finish(time);
    store_late_wakers();
  }

 private:
  void store_late_wakers() {
    for (const auto& [stand_in, found] : clock_.take_late_wakers())
      segment_.late_wakers.push_back({stand_in, catalog_[found]});
  }

  stack_id labelled(stack_id stack, const std::string& label) {
    return catalog_.add(stack, segment_.code.label(waits_, label));
  }

  stack_id no_stack() { return catalog_.add(stack_id::empty, truncation_mark(stack_end::no_copy)); }

  /// Nothing during exec, when the thread's executable is not yet known.
  std::optional<task_id> task_of(pid_t pid, pid_t tid) {
    process_tracker& tracker = segment_.builder.tracker();
    auto& thread = tracker.thread_of(pid, tid);
    if (thread.owner->in_exec || !thread.owner->app) return std::nullopt;
    return tracker.task_of(thread, *thread.owner->app);
  }

  void use_readings_until(std::uint64_t time) {
    for (; !coming_.empty() && coming_.front().read.until <= time; coming_.pop_front()) {
      const thread_reading& next = coming_.front();
      if (next.of == thread_reading::subject::run_delay) {
        clock_.note_run_delay(next.tid, next.run_delay, next.read);
      } else if (next.of == thread_reading::subject::state) {
        clock_.note_state(next.tid, next.state, next.read);
      } else if (clock_.awaits_stack(next.tid, next.read.from)) {
        clock_.set_stack(next.tid, stack_of(next));
      }
    }
  }

  stack_id stack_of(const thread_reading& read) {
    if (read.of == thread_reading::subject::forbidden_stack) {
      catalog_.warn({"the stacks of blocked threads could not be read",
                     "Run operf with sudo, or let it start the command itself."});
      return labelled(no_stack(), forbidden);
    }
    if (read.python) segment_.code.runtimes()->python().stacks().keep(read.tid, 0, *read.python);
    const std::array values{read.sp, read.pc};
    sample_record sampled{.ip = {read.pc}};
    sampled.user = {
        .pid = read.pid,
        .tid = read.tid,
        // Both architectures number the program counter right after the stack pointer.
        .register_mask = std::uint64_t{3} << (host_architecture == architecture::x86_64 ? 7U : 31U),
        .registers = word_span{{reinterpret_cast<const char*>(values.data()), sizeof values}},
        .copy_requested = true,
        .stack = read.memory};
    return labelled(segment_.builder.stack_of(sampled, {}, PERF_RECORD_MISC_USER),
                    read.system_call < 0
                        ? outside_calls
                        : "[blocked in " + system_call_name(read.system_call) + "]");
  }

  /// The outermost of the kernel's frames that tells.
  std::string cause_of_block(stack_id stack) {
    std::string cause = "[blocked in the kernel]";
    for (; catalog_.leaf_image(stack).in_kernel(); stack = catalog_.caller(stack)) {
      const symbol* function = segment_.code.name(catalog_[catalog_.leaf(stack)]);
      if (function == nullptr) continue;
      if (const auto call = system_call_served_by(function->name)) {
        cause = fmt::format("[blocked in {}]", *call);
      } else if (function->name.ends_with("exc_page_fault") || function->name == "do_mem_abort") {
        cause = "[blocked in a page fault]";
      }
    }
    return cause;
  }

  /// The stack of a stretch, ending in the frame that says what the thread was doing.
  stack_id explain(const stretch& past) {
    if (past.state == thread_state::running) return labelled(no_stack(), "[running, not sampled]");
    stack_id stack = past.stack ? *past.stack : no_stack();
    std::string label;
    // A stack that was read from outside already ends in its system call.
    if (const frame last = catalog_[catalog_.leaf(stack)]; last.image == waits_) {
      label = catalog_[waits_].symbol_at(last.offset)->name;
      stack = catalog_.caller(stack);
    }
    const bool is_estimate = past.is_estimate && label != forbidden;
    if (past.state == thread_state::runnable) {
      label = "[waiting for a CPU]";
    } else if (catalog_[event_id{}].stacks == stack_method::none) {
      label = "[blocked]";
    } else if (label.empty()) {
      label = past.stack ? cause_of_block(stack) : "[blocked too briefly to catch]";
    }
    if (is_estimate) label.insert(label.size() - 1, ", estimated");
    return labelled(stack, label);
  }

  void emit(const stretch& past) {
    const stack_id stack = memoized(explained_, {past.stack, past.state, past.is_estimate},
                                    [&] { return explain(past); });
    const sample made{.stack = stack,
                      .task = past.task.value_or(task_id::unknown),
                      .cpu = past.cpu,
                      .time = excess(past.start, segment_.builder.origin()),
                      .count = past.count,
                      .weight = past.length,
                      .mode = cpu_mode::kernel,
                      .state = past.state,
                      .lasts = true,
                      .waker = past.waker};
    if (past.task) return segment_.builder.samples().push_back(made);
    segment_.builder.add(made, past.pid, past.tid);
  }

  static constexpr const char* outside_calls = "[blocked outside a system call]";
  static constexpr const char* forbidden = "[blocked, and its stack may not be read]";

  recording_segment& segment_;
  catalog& catalog_;
  image_id waits_;
  thread_clock clock_;
  std::optional<waker_finder> wakers_;
  std::deque<thread_reading> coming_;
  std::map<std::tuple<std::optional<stack_id>, thread_state, bool>, stack_id> explained_;
};

}  // namespace opcore::detail
