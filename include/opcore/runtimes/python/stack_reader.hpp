#pragma once

#include <opcore/runtimes/python/code_objects.hpp>

namespace opcore::detail::python {

struct python_frame {
  /// Null for a frame of the interpreter's own, which is not shown.
  std::shared_ptr<const code> running{};
  std::optional<std::uint64_t> position{};  ///< In bytes of its bytecode.
  /// From 3.11: an address in the C frame of the eval call that runs it.
  std::uint64_t eval_call = 0;
  std::uint64_t address = 0;
  std::uint64_t instruction = 0;  ///< The address of its position.
  /// Up to 3.10: no eval call seems to run it, as for a generator that passes on a `throw`.
  bool is_suspended = false;
};

/// A thread's Python frames, innermost first.
struct python_stack {
  std::vector<python_frame> frames{};
  bool is_too_deep = false;
  std::uint64_t thread_state = 0;  ///< That of the innermost frame.
};

/// Reads the Python frames of one process's threads. The caller makes sure that the thread does not
/// run meanwhile.
class stack_reader {
 public:
  stack_reader(const interpreter& loaded, process_memory::reader read)
      : loaded_{loaded}, at_{loaded.offsets}, memory_{std::move(read), block_size}, codes_{at_} {}

  [[nodiscard]] const interpreter& loaded() const { return loaded_; }
  [[nodiscard]] const process_memory& memory() const { return memory_; }

  struct thread {
    std::int32_t tid = 0;
    bool is_main = false;
    std::uint64_t sp = 0;
  };

  /// `time` is in nanoseconds. Throws `malformed`.
  python_stack read(const thread& wanted, std::uint64_t time) {
    constexpr std::uint64_t longest_trust = 100'000'000;
    if (threads_.size() > most_threads) threads_.clear();
    known_thread& known = threads_[wanted.tid];
    memory_.forget();
    memory_.fetch(known.blocks);
    chain found;
    // A thread that is newer than the list would be taken for its neighbour.
    const bool is_settled = known.times >= 2 && known.id == id_of(wanted);
    if (!is_settled || time - listed_at_ > longest_trust || !follow_thread(known.id, found)) {
      list_threads(time);
      known.times = id_of(wanted) == known.id ? known.times + 1 : 1;
      known.id = id_of(wanted);
      memory_.forget();
      if (!follow_thread(known.id, found = {}) && found.is_broken)
        throw malformed{"the frames cannot be followed"};
    }
    if (at_.has_inlined_calls() && found.has_several_states) found.sort_by_eval_call();
    known.blocks = memory_.blocks_used();
    return resolve(found, known.frames, time);
  }

 private:
  static constexpr std::size_t block_size = 1024;
  static constexpr std::size_t most_frames = 16384;
  static constexpr std::size_t most_threads = 16384;
  static constexpr std::uint8_t owned_by_interpreter = 3;

  struct raw_frame {
    std::uint64_t address = 0;
    std::uint64_t code = 0;  ///< 0 for an entry frame.
    std::uint64_t position = 0;
    std::uint64_t eval_call = 0;

    friend bool operator==(const raw_frame&, const raw_frame&) = default;
  };

  struct known_thread {
    std::uint64_t id = 0;
    std::uint64_t times = 0;              ///< How many lists in a row have given that id.
    std::vector<std::uint64_t> blocks{};  ///< What its last read needed, and the next is likely to.
    std::vector<raw_frame> frames{};
  };

  struct chain {
    std::vector<raw_frame> frames;
    std::uint64_t state = 0;
    bool has_several_states = false;
    bool is_broken = false;

    /// One interpreter has called into another.
    void sort_by_eval_call() { std::ranges::stable_sort(frames, {}, &raw_frame::eval_call); }
  };

  void list_threads(std::uint64_t time) {
    states_.clear();
    main_thread_ = 0;
    std::size_t visited = 0;
    for (std::uint64_t each = memory_.word(loaded_.runtime + at_.first_interpreter); each != 0;
         each = memory_.word(each + at_.next_interpreter)) {
      for (std::uint64_t state = memory_.word(each + at_.first_thread);
           ++visited < most_threads && state != 0; state = memory_.word(state + at_.next_thread))
        // Both lists end with the oldest.
        states_.emplace(main_thread_ = memory_.word(state + at_.thread_id), state);
      if (visited >= most_threads) throw malformed{"the list of threads does not end"};
    }
    listed_at_ = time;
  }

  /// A thread's id is its `pthread_t`, which the C library keeps at the top of its stack. The main
  /// thread's stack is above all of them, unless it was forked from another thread.
  [[nodiscard]] std::uint64_t id_of(const thread& wanted) const {
    const auto above = states_.upper_bound(wanted.sp);
    return wanted.is_main ? main_thread_ : above != states_.end() ? above->first : 0;
  }

  /// False if it has no frames.
  bool follow_thread(std::uint64_t id, chain& into) try {
    for (auto [next, end] = states_.equal_range(id); next != end; ++next) {
      if (memory_.word(next->second + at_.thread_id) != id) return false;
      const std::size_t before = into.frames.size();
      if (before == 0) into.state = next->second;
      follow_frames(memory_.word(next->second + at_.thread_frame), into.frames);
      into.has_several_states |= before != 0 && into.frames.size() != before;
    }
    return std::ranges::any_of(into.frames, &raw_frame::code);
  } catch (const malformed&) {
    into.is_broken = true;
    return false;
  }

  void follow_frames(std::uint64_t start, std::vector<raw_frame>& into) {
    if (start == 0) return;
    std::uint64_t c_frame = start;
    std::uint64_t next = at_.minor == 11   ? memory_.word(c_frame + 8)
                         : at_.minor == 12 ? memory_.word(c_frame)
                                           : start;
    for (std::size_t first_of_call = into.size(); next != 0 && into.size() < most_frames;) {
      const std::uint64_t address = std::exchange(next, memory_.word(next + at_.previous_frame));
      const std::uint8_t mark =
          at_.has_inlined_calls() ? memory_.get<std::uint8_t>(address + at_.frame_entry_mark) : 0;
      const bool is_shim = at_.minor >= 12 && mark >= owned_by_interpreter;
      into.push_back({address,
                      is_shim ? 0 : memory_.word(address + at_.frame_code) & ~std::uint64_t{3},
                      memory_.word(address + at_.frame_position)});
      if (at_.minor == 11 ? mark == 0 : !is_shim) continue;
      if (at_.minor == 11 && only_passes_on_throw(address, next, c_frame)) continue;
      for (; first_of_call < into.size(); ++first_of_call)
        into[first_of_call].eval_call = at_.minor == 11 ? c_frame : address;
      if (at_.minor != 11) continue;
      // An eval call that is just starting has not linked its frames yet.
      c_frame = memory_.word(c_frame + 16);
      if (memory_.word(c_frame + 8) != next) throw malformed{"a frame is not linked"};
    }
  }

  /// For 3.11. Such a generator is linked in without an eval call, and has its last one's mark.
  bool only_passes_on_throw(std::uint64_t address, std::uint64_t caller, std::uint64_t c_frame) {
    constexpr std::uint8_t owned_by_generator = 1;
    return memory_.get<std::uint8_t>(address + at_.frame_entry_mark + 1) == owned_by_generator &&
           memory_.word(memory_.word(c_frame + 16) + 8) != caller;
  }

  /// Up to 3.10, a frame gives up the top of its value stack while it runs.
  bool is_suspended(std::uint64_t address) {
    return at_.minor == 9 ? memory_.word(address + 72) != 0
                          : memory_.get<std::int32_t>(address + 80) >= 0;
  }

  /// `last` are the thread's frames at its last read, and become these.
  python_stack resolve(const chain& found, std::vector<raw_frame>& last, std::uint64_t time) {
    const auto changed_end =
        std::mismatch(found.frames.rbegin(), found.frames.rend(), last.rbegin(), last.rend())
            .first.base();
    const auto changed = static_cast<std::size_t>(std::count_if(
        found.frames.begin(), changed_end, [](const raw_frame& each) { return each.code != 0; }));
    last = found.frames;
    std::vector<std::uint64_t> addresses;
    for (const raw_frame& each : found.frames)
      if (each.code != 0) addresses.push_back(each.code);
    auto codes = codes_.find(memory_, addresses, changed, time);
    python_stack made{.is_too_deep = found.frames.size() >= most_frames,
                      .thread_state = found.state};
    made.frames.reserve(found.frames.size());
    auto next = codes.begin();
    for (const raw_frame& each : found.frames) {
      python_frame& added = made.frames.emplace_back(
          python_frame{.eval_call = each.eval_call, .address = each.address});
      if (each.code == 0) continue;
      added.running = std::move(*next++);
      if (!added.running && at_.minor < 13) throw malformed{"a frame has no code"};
      // From 3.13 a shim checks what a constructor has returned.
      if (added.running && added.running->function.file == "__init__") added.running = nullptr;
      if (!added.running) continue;
      added.is_suspended = !at_.has_inlined_calls() && is_suspended(each.address);
      added.position = position_of(each, *added.running);
      added.instruction = at_.has_inlined_calls()
                              ? each.position
                              : added.running->bytecode + added.position.value_or(0);
    }
    return made;
  }

  std::optional<std::uint64_t> position_of(const raw_frame& of, const code& running) {
    if (!at_.has_inlined_calls())
      return static_cast<std::uint64_t>(std::max(static_cast<std::int32_t>(of.position), 0)) *
             (at_.minor == 9 ? 1 : 2);
    std::uint64_t start = running.bytecode;
    if (at_.is_free_threaded && at_.code_copies != 0) {
      const std::uint64_t copy = memory_.get<std::uint32_t>(of.address + at_.frame_copy_index);
      if (copy != 0) start = memory_.word(memory_.word(of.code + at_.code_copies) + 8 + 8 * copy);
    }
    if (of.position + 2 == start) return 0;  // It has not begun.
    return of.position - start < running.bytecode_size ? std::optional{of.position - start}
                                                       : std::nullopt;
  }

  interpreter loaded_;
  layout at_;
  process_memory memory_;
  code_objects codes_;
  std::multimap<std::uint64_t, std::uint64_t> states_;  // By thread id.
  boost::unordered_flat_map<std::int32_t, known_thread> threads_;
  std::uint64_t main_thread_ = 0;
  std::uint64_t listed_at_ = 0;
};

}  // namespace opcore::detail::python
