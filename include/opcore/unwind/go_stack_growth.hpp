#pragma once

#include <opcore/model/stack_end.hpp>
#include <opcore/unwind/code_evidence.hpp>
#include <opcore/unwind/machine_state.hpp>
#include <span>

namespace opcore::detail {

/// Finds out for which function Go's `morestack` is working.
///
/// `morestack` runs on the thread's own stack and clears the frame pointer, and the goroutine's
/// stack has moved before it could be read. But `newstack`, which it calls, keeps a copy of the
/// runtime's `morebuf`: the stack pointer and return address of the function that ran out of stack,
/// its goroutine, and zeros. That gives two frames, and the rest stays marked as cut.
template <class Arch>
class go_stack_growth {
 public:
  go_stack_growth(rule_cache<Arch>& rules, code_evidence<Arch>& evidence)
      : rules_{rules}, evidence_{evidence} {}

  /// Ends a walk that has reached `morestack`, with the stack pointer at `sp`. The walk's frames
  /// are those from `first` on.
  template <class Space>
  stack_end finish(std::vector<frame>& frames, std::size_t first, std::uint64_t sp,
                   const stack_memory& memory, const Space& space) {
    const std::span walked = std::span{frames}.subspan(first);
    // After a preemption the thread is in the scheduler, and works for no goroutine.
    if (std::ranges::any_of(walked, [&](frame each) {
          return rules_.rule_for(each).role == frame_rule::go_role::drops_goroutine;
        }))
      return stack_end::complete;
    // Only when `newstack` has made a call is its copy sure to be there.
    if (walked.size() < 3) return stack_end::beyond_copy;
    const frame_rule& newstack = rules_.rule_for(walked[walked.size() - 2]);
    if (newstack.how != frame_rule::kind::go) return stack_end::beyond_copy;
    const std::uint64_t bottom = sp - static_cast<std::uint64_t>(newstack.cfa_offset);
    const auto caller = saved_caller(bottom, sp, memory, space);
    if (!caller) return stack_end::beyond_copy;
    if (const auto grower = memoized(calls_, *caller, [&] { return morestack_call(*caller); }))
      frames.insert(frames.end(), {*grower, *caller});
    return stack_end::beyond_copy;
  }

 private:
  /// The copy's place differs between versions of Go, so it counts only if nothing else in the
  /// frame looks like it. The goroutine's address is in the frame twice, since `newstack` needs it.
  template <class Space>
  static std::optional<frame> saved_caller(std::uint64_t bottom, std::uint64_t top,
                                           const stack_memory& memory, const Space& space) {
    constexpr std::uint64_t largest_frame = 4096;
    if (top - bottom > largest_frame) return std::nullopt;
    std::vector<std::uint64_t> words;
    for (std::uint64_t at = bottom; at < top; at += 8) words.push_back(memory.read(at).value_or(0));
    std::optional<frame> found;
    for (std::size_t i = 0; i + 5 <= words.size(); ++i) {
      const std::uint64_t goroutine = words[i + 2];
      if (words[i] == 0 || goroutine == 0 || words[i + 3] != 0 || words[i + 4] != 0 ||
          std::ranges::count(words, goroutine) < 2)
        continue;
      const auto place = space.locate(runtime_address{words[i + 1] - 1});
      if (place && found) return std::nullopt;
      if (place) found = place;
    }
    return found;
  }

  /// Where the function that `caller` calls directly calls `morestack`.
  std::optional<frame> morestack_call(frame caller) {
    const auto callee = evidence_.target_of(caller);
    binary* code = callee ? rules_.code_of(*callee) : nullptr;
    const auto start = code != nullptr ? code->elf().to_address(callee->offset) : std::nullopt;
    const auto function = start && code->go() != nullptr ? code->go()->find(*start) : std::nullopt;
    if (!function || function->start != *start) return std::nullopt;
    const std::string text = code->elf().read(callee->offset, function->end - function->start);
    for (std::size_t end = Arch::longest_call; end <= text.size(); ++end) {
      const auto distance =
          Arch::call_before(bytes{text}.substr(end - Arch::longest_call)).distance;
      const elf_address target = *start + end + static_cast<std::uint64_t>(distance.value_or(0));
      const auto called = distance ? code->go()->find(target) : std::nullopt;
      if (called && called->start == target && called->name.starts_with("runtime.morestack"))
        return frame{callee->image, callee->offset + end - 1};
    }
    return std::nullopt;
  }

  rule_cache<Arch>& rules_;
  code_evidence<Arch>& evidence_;
  boost::unordered_flat_map<frame, std::optional<frame>, frame_hash> calls_;
};

}  // namespace opcore::detail
