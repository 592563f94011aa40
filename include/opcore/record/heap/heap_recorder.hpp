#pragma once

#include <opcore/record/heap/blind_spots.hpp>
#include <opcore/record/heap/channel_reader.hpp>
#include <opcore/record/heap/ledger.hpp>
#include <opcore/record/heap/size_steps.hpp>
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
    sizes_.close_step();
    ledger_.finish(has_all_frees());
    if (has_all_frees()) mark_empty_events();
    unseen_.finish(shared_, reader_.has_lost_messages());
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
    unseen_.note_start(head);
  }

  void add_block(const received& each, channel_reader::batch& owner) {
    const message& head = each.head;
    if (auto frames = owner.python.extract(head.block)) {
      unseen_.note_python(head);
      segment_.code.runtimes()->python().stacks().keep(head.tid, head.time,
                                                       std::move(frames.mapped()));
    }
    sample_record sampled{.ip = {each.program_counter()}, .user = each.state()};
    const stack_id whole = segment_.builder.stack_of(sampled, {}, PERF_RECORD_MISC_USER);
    const task_id task = tracker().task_of(head.pid, head.tid);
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
  /// C++, Rust and Python call it.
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
           (has("alloc") && (has("__rust_") || has("__rdl_") || has("__rg_"))) ||
           (name.ends_with("alloc") && starts_with_any(name, {"PyObject_", "PyMem_"}));
  }

  /// Exec frees all blocks, so those that it finds are no leak.
  void end_program(pid_t pid, program_end how) {
    unseen_.note_end(pid, how == program_end::exec);
    ledger_.end_process(pid, how == program_end::exit && has_all_frees());
    note_size();
  }

  void note_size() {
    if (has_all_frees()) sizes_.add({elapsed(), ledger_.live_bytes()});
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
  blind_spots unseen_{catalog_, tracker()};
  size_steps sizes_{catalog_.heap_sizes};
  channel_reader reader_;
};

}  // namespace opcore::detail::heap
