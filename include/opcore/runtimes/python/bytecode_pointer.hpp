#pragma once

#include <opcore/runtimes/python/stack_reader.hpp>

namespace opcore::detail::python {

/// Tells the innermost Python function from the sample alone, for when its frames could not be read
/// in time. The eval function keeps a pointer into the running bytecode in a register or a stack
/// slot. Which one differs by build, and others hold stale pointers, so it is learnt from the
/// samples whose frames are proven.
class bytecode_pointer {
 public:
  /// The innermost call of the eval function in a sample.
  struct eval_frame {
    const register_set& registers;
    const stack_slice& stack;
    bool is_leaf;
    std::uint64_t time;
  };

  void learn(const eval_frame& eval, const python_frame& proven) {
    if (!proven.running || !proven.position) return;
    const code& running = *proven.running;
    if (recent_.size() > most_recent) recent_.clear();
    recent_.insert_or_assign(running.bytecode, seen_code{proven.running, eval.time});
    evidence& known = evidence_[eval.is_leaf ? 1 : 0];
    // All places are tried now and then, and those that have ever been right each time.
    const bool tries_all = known.samples++ % 16 == 0;
    for (std::size_t place = 0; place < places; ++place) {
      tally& score = known.by_place[place];
      if (score.right == 0 && !tries_all) continue;
      const std::uint64_t value = value_at(eval, place);
      if (value - running.bytecode - *proven.position <= longest_instruction) {
        ++score.right;
        if (std::exchange(score.last_code, running.bytecode) != running.bytecode) ++score.changes;
      } else if (const python_frame other = frame_at(value, eval.time);
                 other.running && other.running != proven.running) {
        ++score.wrong;
      }
    }
  }

  /// Without code if no place is known to be reliable, or it points to no code that has just run.
  [[nodiscard]] python_frame find(const eval_frame& eval) const {
    const auto& scores = evidence_[eval.is_leaf ? 1 : 0].by_place;
    const auto* best = std::ranges::max_element(scores, {}, [](const tally& each) {
      return each.changes >= 20 && each.wrong * 1000 <= each.right ? each.right : 0;
    });
    if (best->changes < 20 || best->wrong * 1000 > best->right) return {};
    return frame_at(value_at(eval, static_cast<std::size_t>(best - scores.data())), eval.time);
  }

 private:
  static constexpr std::size_t places = cfi_columns + 64;
  static constexpr std::size_t most_recent = 20'000;
  static constexpr std::uint64_t longest_instruction = 24;

  struct tally {
    std::uint64_t right = 0;
    std::uint64_t wrong = 0;
    std::uint64_t changes = 0;  ///< How often it has followed the thread to other code.
    std::uint64_t last_code = 0;
  };

  struct evidence {
    std::array<tally, places> by_place{};
    std::uint64_t samples = 0;
  };

  struct seen_code {
    std::shared_ptr<const code> content;
    std::uint64_t time = 0;
  };

  static std::uint64_t value_at(const eval_frame& eval, std::size_t place) {
    if (place < cfi_columns) return eval.registers.get(place).value_or(0);
    const std::uint64_t sp = eval.registers.get(host_machine::stack_pointer).value_or(0);
    return eval.stack.read(sp + 8 * (place - cfi_columns)).value_or(0);
  }

  /// The pointer is past the instruction that runs. Older code may have been freed.
  [[nodiscard]] python_frame frame_at(std::uint64_t pointer, std::uint64_t time) const {
    constexpr std::uint64_t longest_absence = 100'000'000;
    const auto* last = last_up_to(recent_, pointer);
    if (last == nullptr || pointer - last->first > last->second.content->bytecode_size ||
        time - last->second.time > longest_absence)
      return {};
    return {last->second.content, std::max<std::uint64_t>(pointer - last->first, 2) - 2};
  }

  std::array<evidence, 2> evidence_{};  // In a call, and as the leaf.
  std::map<std::uint64_t, seen_code> recent_;
};

}  // namespace opcore::detail::python
