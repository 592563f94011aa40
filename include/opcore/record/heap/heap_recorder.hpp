#pragma once

#include <opcore/record/heap/channel_reader.hpp>
#include <opcore/record/heap/launch.hpp>
#include <opcore/record/heap/ledger.hpp>
#include <opcore/record/session/segment.hpp>

namespace opcore::detail::heap {

/// For `operf --heap`: unwinds the hook's samples, and adds the estimates to a segment's.
class heap_recorder : boost::noncopyable {
 public:
  heap_recorder(recording_segment& segment, channel& shared)
      : segment_{segment},
        catalog_{segment.catalog},
        shared_{shared},
        reader_{shared, segment.code.runtimes() != nullptr
                            ? &segment.code.runtimes()->python().stacks()
                            : nullptr} {
    segment.on_program_end = [this](pid_t pid, program_end how) { end_program(pid, how); };
  }

  /// Deals with the messages up to `limit`. `catch_up(time)` must deliver the kernel's records up
  /// to the time of each.
  template <class CatchUp>
  void release(std::uint64_t limit, CatchUp catch_up) {
    const process_runtimes* runtimes = segment_.code.runtimes();
    reader_.keep_backlog_short(shared_.fixed_interval != 0 && runtimes != nullptr &&
                               runtimes->reads_late());
    for (reader_.take(waiting_); !waiting_.empty(); waiting_.pop_front(), position_ = 0) {
      channel_reader::batch& next = waiting_.front();
      while (position_ < next.messages.size()) {
        const received each = received::parse(bytes{next.messages}.substr(position_));
        // A time that is still to come is from another clock, and must not hold up the others.
        if (each.head.time > limit && each.head.time <= now()) return;
        time_ = std::max(time_, std::min({each.head.time, limit, now()}));
        catch_up(time_);
        add(each, next);
        position_ += each.head.length;
      }
      reader_.give_back(std::move(next));
    }
  }

  /// Call before the last `release`.
  void stop() { reader_.close(); }

  void finish() {
    while (!unhooked_.empty()) note_unhooked(*unhooked_.begin());
    close_step();
    ledger_.finish(has_all_frees());
    if (has_all_frees()) mark_empty_events();
    if (shared_.is_bypassed)
      catalog_.warn(
          {"the program loaded a library with RTLD_DEEPBIND, whose calls of malloc and free "
           "pass the heap hook by. alloc_space lacks its allocations; peak_space and "
           "inuse_space are left out, since its frees would look like leaks",
           other_ways});
    if (shared_.has_hidden_process)
      catalog_.warn(
          {"a child was forked into another pid namespace, so its allocations are missing",
           "Run operf inside that namespace."});
    if (reader_.has_lost_messages())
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
  [[nodiscard]] bool has_all_frees() const {
    return !reader_.has_lost_messages() && !shared_.is_bypassed;
  }

  /// That nothing has leaked is an answer too, which a missing event would not give.
  void mark_empty_events() {
    if (!ledger_.has_estimates(measure::allocated)) return;
    for (const measure each : {measure::at_peak, measure::at_end}) {
      if (ledger_.has_estimates(each)) continue;
      const image_id none = catalog_.add(image{.kind = image_kind::unknown, .path = "[heap]"});
      segment_.builder.samples().push_back(
          {.stack = catalog_.add(stack_id::empty, segment_.code.label(none, "[no blocks]")),
           .task = first_task_,
           .event = event_id(each),
           .count = 0,
           .weight = 0,
           .precision = exact_precision});
    }
  }

  void add(const received& each, channel_reader::batch& owner) {
    const message& head = each.head;
    if (head.says == message::kind::allocated) return add_block(each, owner);
    if (head.says == message::kind::freed) {
      ledger_.free(head.pid, head.block);
      return note_size();
    }
    unhooked_.erase(head.pid);
    if (head.says == message::kind::own_allocator)
      with_own_allocator_.insert(tracker().leader_comm(head.pid));
  }

  void add_block(const received& each, channel_reader::batch& owner) {
    const message& head = each.head;
    if (auto frames = owner.python.extract(head.block)) {
      segment_.code.runtimes()->python().stacks().keep(head.tid, head.time,
                                                       std::move(frames.mapped()));
      mention_pymalloc(head.pid);
    }
    sample_record sampled{.ip = {each.program_counter()}, .user = each.state()};
    const stack_id whole = segment_.builder.stack_of(sampled, {}, PERF_RECORD_MISC_USER);
    auto& thread = tracker().thread_of(head.pid, head.tid);
    const task_id task = tracker().task_of(thread, thread.owner->app.value_or(image_id::unknown));
    const stack_id stack = memoized(
        callers_, whole, [&] { return caller_of_allocator(segment_.code.with_tail_calls(whole)); });
    ledger_.allocate(head.pid, head.block, {stack, task, elapsed(), head.size, head.interval});
    if (first_task_ == task_id::unknown) first_task_ = task;
    if (head.interval > std::max<std::uint64_t>(catalog_.counted(counter::heap_interval), 1))
      catalog_.counters[counter::heap_interval] = head.interval;
    ++catalog_.counters[counter::heap_samples];
    note_size();
  }

  /// Takes off the hook's frames, any of the allocator's between them, and the functions by which
  /// C++ and Rust call it.
  stack_id caller_of_allocator(stack_id stack) {
    constexpr int deepest_nesting = 12;
    stack_id outer = stack;
    for (int depth = 0; depth < deepest_nesting; ++depth, outer = catalog_.caller(outer))
      if (base_name(catalog_.leaf_image(outer).path) == hook_name) stack = catalog_.caller(outer);
    for (; catalog_.caller(stack) != stack_id::empty; stack = catalog_.caller(stack)) {
      const symbol* function = segment_.code.name(catalog_[catalog_.leaf(stack)]);
      if (function == nullptr || !only_allocates(function->name)) break;
    }
    return stack;
  }

  static bool only_allocates(std::string_view name) {
    const auto has = [&](const char* part) { return name.find(part) != std::string_view::npos; };
    return name.starts_with("_Znwm") || name.starts_with("_Znam") || name == "reallocarray" ||
           name.ends_with("libc_reallocarray") ||
           (has("alloc") && (has("__rust_") || has("__rdl_") || has("__rg_")));
  }

  /// Exec frees all blocks, so those that it finds are no leak.
  void end_program(pid_t pid, program_end how) {
    if (unhooked_.contains(pid)) note_unhooked(pid);
    if (how == program_end::exec) unhooked_.insert(pid);
    has_checked_python_.erase(pid);
    ledger_.end_process(pid, how == program_end::exit && has_all_frees());
    note_size();
  }

  void note_unhooked(pid_t pid) {
    unhooked_.erase(pid);
    if (std::string name = tracker().leader_comm(pid); !name.empty())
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

  void mention_pymalloc(pid_t pid) {
    if (!has_checked_python_.insert(pid).second) return;
    const std::string variables = read_file(proc_path(pid, "environ")).value_or("");
    if (!(variables.empty() ? environment("PYTHONMALLOC").starts_with("malloc")
                            : variables.find("PYTHONMALLOC=malloc") != std::string::npos))
      catalog_.warn(
          {"Python keeps objects of up to 512 bytes in pools of its own, so those are "
           "not counted",
           "Set PYTHONMALLOC=malloc to have it take them from malloc."});
  }

  /// The live bytes are stored in steps that get longer as the recording does: for each, the
  /// highest value and the last.
  void note_size() {
    constexpr std::uint64_t shortest_step = 50'000;
    if (!has_all_frees()) return;
    const heap_size present{elapsed(), ledger_.live_bytes()};
    if (present.time >= step_end_) {
      close_step();
      step_end_ = present.time + std::max(shortest_step, present.time / 2000);
    }
    if (!highest_ || present.bytes > highest_->bytes) highest_ = present;
    last_ = present;
  }

  void close_step() {
    if (!highest_) return;
    catalog_.heap_sizes.push_back(*highest_);
    if (last_.bytes != highest_->bytes) catalog_.heap_sizes.push_back(last_);
    highest_.reset();
  }

  process_tracker& tracker() { return segment_.builder.tracker(); }
  [[nodiscard]] std::uint64_t elapsed() const { return excess(time_, segment_.builder.origin()); }

  recording_segment& segment_;
  catalog& catalog_;
  const channel& shared_;
  ledger ledger_{segment_.builder.samples(), std::random_device{}()};
  std::deque<channel_reader::batch> waiting_;
  std::size_t position_ = 0;  // In the first of those.
  std::uint64_t time_ = 0;
  task_id first_task_{};
  boost::unordered_flat_map<stack_id, stack_id> callers_;
  std::set<pid_t> unhooked_;  // They have called exec, and the hook has not been heard from.
  std::set<std::string> without_hook_;
  std::set<std::string> with_own_allocator_;
  std::set<pid_t> has_checked_python_;
  std::optional<heap_size> highest_;
  heap_size last_;
  std::uint64_t step_end_ = 0;
  channel_reader reader_;
};

}  // namespace opcore::detail::heap
