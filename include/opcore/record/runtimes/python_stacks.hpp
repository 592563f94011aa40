#pragma once

#include <mutex>
#include <opcore/base/duration.hpp>
#include <opcore/record/runtimes/remote_memory.hpp>
#include <opcore/runtimes/python/stack_reader.hpp>
#include <shared_mutex>

namespace opcore::detail {

/// The Python processes of a recording, and the frames that have been read of their threads. Any
/// thread may use it.
class python_stacks {
 public:
  /// News of a process comes by two ways, so each piece has its time.
  void add(pid_t pid, const python::interpreter& loaded, std::uint64_t time) {
    const std::scoped_lock lock{processes_mutex_};
    auto& known = processes_[pid];
    if (!known || known->since < time) known = std::make_shared<process>(pid, loaded, time);
  }

  void fork(pid_t parent, pid_t child, std::uint64_t time) {
    if (const auto known = find(parent)) add(child, known->reader.loaded(), time);
  }

  /// It has ended, or called exec.
  void remove(pid_t pid, std::uint64_t time) {
    const std::scoped_lock lock{processes_mutex_};
    if (const auto* known = find_value(processes_, pid); known != nullptr && (*known)->since < time)
      processes_.erase(pid);
  }

  [[nodiscard]] bool empty() const {
    const std::shared_lock lock{processes_mutex_};
    return processes_.empty();
  }

  /// How sure the caller is that the thread has not run since the sample.
  enum class stillness : std::uint8_t {
    preempted,  ///< Its CPU came to us at once.
    in_kernel,  ///< It was in the kernel, and may have stayed there.
  };

  /// Reads the frames of a sample's thread, and keeps them if its stack is still as sampled.
  void read_for(const user_state& sampled, stillness claim) try {
    const auto known = find(sampled.pid);
    const register_set registers = host_machine::registers_of(sampled);
    const auto sp = registers.get(host_machine::stack_pointer);
    if (!known || !sp || sampled.stack.empty()) return;
    const python::interpreter& loaded = known->reader.loaded();
    if (!loaded.holds(registers.get(host_machine::program_counter).value_or(0)) &&
        !any_word(sampled.stack, [&](std::uint64_t each) { return loaded.holds(each); }) &&
        sampled.stack.size() < cut_copy)
      return;
    // To sleep would be to let the thread run.
    std::unique_lock lock{known->mutex, std::try_to_lock};
    for (const std::uint64_t end = lock ? 0 : now() + longest_spin; !lock && !lock.try_lock();)
      if (now() > end) return;
    python::python_stack found =
        known->reader.read({sampled.tid, sampled.tid == sampled.pid, *sp}, sampled.time);
    const bytes copied = sampled.stack.substr(0, compared_bytes);
    if (!is_same_stack(copied, known->reader.memory().read(*sp, copied.size()), loaded, claim))
      return;
    // Before 3.11 nothing else ties the frames to this thread.
    const auto is_state = [&](std::uint64_t each) { return each == found.thread_state; };
    if (loaded.offsets.has_inlined_calls() || found.frames.empty() ||
        sampled.stack.size() >= cut_copy || any_word(sampled.stack, is_state) ||
        any_word(sampled.registers.data(), is_state))
      keep(sampled.tid, sampled.time, std::move(found));
  } catch (const malformed&) {
    // Its stack will be cut.
  }

  /// For a thread that is blocked. The caller proves that it has stayed so.
  std::optional<python::python_stack> read_blocked(pid_t pid, pid_t tid, std::uint64_t sp) try {
    const auto known = find(pid);
    if (!known) return std::nullopt;
    const std::scoped_lock lock{known->mutex};
    return known->reader.read({tid, tid == pid, sp}, now());
  } catch (const malformed&) {
    return std::nullopt;
  }

  void keep(pid_t tid, std::uint64_t time, python::python_stack frames) {
    const std::scoped_lock lock{kept_mutex_};
    // If the recorder falls far behind, it drops the samples' own stacks too.
    if (kept_frames_ > most_kept_frames) return;
    kept_frames_ += frames.frames.size();
    kept_.insert_or_assign({time, tid}, std::move(frames));
  }

  std::optional<python::python_stack> take(pid_t tid, std::uint64_t time) {
    const std::scoped_lock lock{kept_mutex_};
    auto found = kept_.extract({time, tid});
    if (!found) return std::nullopt;
    kept_frames_ -= found.mapped().frames.size();
    return std::move(found.mapped());
  }

  /// Call when all samples up to `time` have been unwound.
  void forget_until(std::uint64_t time) {
    const std::scoped_lock lock{kept_mutex_};
    for (; !kept_.empty() && kept_.begin()->first.first <= time; kept_.erase(kept_.begin()))
      kept_frames_ -= kept_.begin()->second.frames.size();
  }

 private:
  static constexpr std::uint64_t longest_spin = 100'000;
  static constexpr std::size_t compared_bytes = 2048;
  static constexpr std::size_t cut_copy = 8192;  // No copy is limited to less.
  static constexpr std::size_t most_kept_frames = 2'000'000;

  struct process {
    process(pid_t pid, const python::interpreter& loaded, std::uint64_t time)
        : reader{loaded, memory_of(pid)}, since{time} {}

    python::stack_reader reader;
    std::uint64_t since;
    std::mutex mutex;
  };

  [[nodiscard]] std::shared_ptr<process> find(pid_t pid) const {
    const std::shared_lock lock{processes_mutex_};
    const auto* known = find_value(processes_, pid);
    return known != nullptr ? *known : nullptr;
  }

  template <class Test>
  static bool any_word(bytes memory, Test test) {
    const word_span words{memory};
    for (std::size_t i = 0; i < words.size(); ++i)
      if (test(words[i])) return true;
    return false;
  }

  /// Other threads may write to a stack, as to a queue of work, but not to its return addresses.
  static bool is_same_stack(bytes copied, bytes present, const python::interpreter& loaded,
                            stillness claim) {
    if (copied == present || claim != stillness::preempted) return copied == present;
    const word_span before{copied};
    const word_span after{present};
    for (std::size_t i = 0; i < before.size(); ++i)
      if (before[i] != after[i] && (loaded.holds(before[i]) || loaded.holds(after[i])))
        return false;
    return true;
  }

  mutable std::shared_mutex processes_mutex_;
  std::map<pid_t, std::shared_ptr<process>> processes_;
  std::mutex kept_mutex_;
  std::map<std::pair<std::uint64_t, pid_t>, python::python_stack> kept_;
  std::size_t kept_frames_ = 0;
};

}  // namespace opcore::detail
