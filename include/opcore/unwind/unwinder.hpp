#pragma once

#include <opcore/unwind/aarch64.hpp>
#include <opcore/unwind/stack_walker.hpp>
#include <opcore/unwind/x86_64.hpp>

namespace opcore::detail {

/// Finds the user-mode frames of a sample, by the best method that its data and architecture allow.
class unwinder {
 public:
  unwinder(const catalog& catalog, const binary_opener& open,
           const instruction_access& instructions = {})
      : x86_64_{catalog, open, instructions}, aarch64_{catalog, open, instructions} {}

  /// Call now and then, if generated code is read from a running process.
  void forget_generated_code() {
    x86_64_.forget_generated_code();
    aarch64_.forget_generated_code();
  }

  /// Appends frames, innermost first. `Space::locate` turns a run-time address into a frame.
  template <class Space>
  stack_end unwind(architecture machine, const user_state& user, const Space& space,
                   std::vector<frame>& frames, stack_anchor& anchor, walk_guide* guide = nullptr) {
    if (user.is_64_bit && machine == architecture::aarch64)
      return run(aarch64_, user, space, frames, anchor, guide);
    if (user.is_64_bit && machine == architecture::x86_64)
      return run(x86_64_, user, space, frames, anchor, guide);
    // 32-bit code: no rule of ours applies, so only the kernel's chain is left.
    if (user.chain.empty()) return stack_end::unsupported;
    const stack_end end = x86_64_.take_chain(user, space, frames);
    return user.copy_requested ? stack_end::unsupported : end;
  }

 private:
  template <class Arch, class Space>
  static stack_end run(stack_walker<Arch>& walker, const user_state& user, const Space& space,
                       std::vector<frame>& frames, stack_anchor& anchor, walk_guide* guide) {
    const bool has_copy = user.copy_requested && !user.registers.empty();
    if (!has_copy && user.chain.empty()) return stack_end::complete;
    const std::size_t first = frames.size();
    stack_end end = has_copy ? walker.walk(user, space, frames, anchor, guide)
                             : walker.take_chain(user, space, frames);
    if (guide != nullptr && has_copy && frames.size() != first) {
      const frame native = frames[first];
      end = guide->finish(end);
      if (frames[first] != native)
        return end;  // A source frame has no instruction to be precise about.
    }
    const auto sampled =
        user.precise_address ? space.locate(runtime_address{*user.precise_address}) : std::nullopt;
    return !sampled || walker.precise().join(*sampled, frames, first) ? end : stack_end::skid;
  }

  stack_walker<x86_64> x86_64_;
  stack_walker<aarch64> aarch64_;
};

}  // namespace opcore::detail
