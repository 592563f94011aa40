#pragma once

#include <opcore/runtimes/hotspot/code_cache.hpp>

namespace opcore::detail::hotspot {

/// How much of a compiled method's frame exists at some instruction.
struct frame_extent {
  std::uint64_t size = 0;  ///< From the stack pointer to the caller's.
  /// If not, the caller's frame pointer is still in its register, as is the link register.
  bool has_record = true;
};

/// A compiled frame has a fixed size, except in the prologue and the epilogue. There the
/// instructions tell how much has been pushed, or is left to pop.
class compiled_frame {
 public:
  compiled_frame(const blob& code, effect_decoder decode) : code_{code}, decode_{decode} {}

  /// Nothing if it cannot be told.
  [[nodiscard]] std::optional<frame_extent> at(std::uint64_t pc) const {
    if (code_.frame_size == 0 || pc <= code_.entry) return frame_extent{pushed_by_call, false};
    if (decode_ == nullptr) return std::nullopt;
    if (const auto growing = in_prologue(pc)) return growing;
    return in_epilogue(pc).value_or(frame_extent{code_.frame_size});
  }

 private:
  using control = instruction_effect::control;

  static constexpr std::uint64_t pushed_by_call = host_machine::has_link_register ? 0 : 8;

  /// What it adds to the stack pointer; nothing if that is not a constant.
  static std::optional<std::int64_t> stack_change(const instruction_effect& effect) {
    if ((effect.clobbered >> host_machine::stack_pointer & 1U) != 0 && effect.flow != control::call)
      return std::nullopt;
    std::int64_t sum = 0;
    for (const auto& each : effect.moves()) {
      if (each.target != host_machine::stack_pointer ||
          each.how == instruction_effect::move::kind::store)
        continue;
      if (each.how != instruction_effect::move::kind::add || each.base != each.target)
        return std::nullopt;
      sum += each.offset;
    }
    return sum;
  }

  static bool has_move(const instruction_effect& effect, bool stores) {
    return std::ranges::any_of(effect.moves(), [&](const auto& each) {
      return each.target == host_machine::frame_pointer &&
             (each.how == instruction_effect::move::kind::store) == stores;
    });
  }

  [[nodiscard]] std::optional<frame_extent> in_prologue(std::uint64_t pc) const {
    constexpr int longest = 48;
    frame_extent made{pushed_by_call, false};
    std::uint64_t at = code_.entry;
    for (int i = 0; at < pc && i < longest; ++i) {
      const auto effect = decode_(host_architecture, code_.code_at(at));
      const auto change = effect ? stack_change(*effect) : std::nullopt;
      if (!change || (made.has_record && made.size >= code_.frame_size)) break;
      made.size -= static_cast<std::uint64_t>(*change);
      made.has_record = made.has_record || has_move(*effect, true);
      at += effect->size;
    }
    return at == pc && made.size <= code_.frame_size ? std::optional{made} : std::nullopt;
  }

  /// The only branch on the way is that of the poll, which is not taken.
  [[nodiscard]] std::optional<frame_extent> in_epilogue(std::uint64_t pc) const {
    constexpr int longest = 8;
    frame_extent left{pushed_by_call, false};
    for (int i = 0; i < longest; ++i) {
      const auto effect = decode_(host_architecture, code_.code_at(pc));
      if (effect && effect->flow == control::returns) return left;
      const auto change = effect ? stack_change(*effect) : std::nullopt;
      if (!change || (effect->flow != control::next && effect->flow != control::branch)) break;
      left.size += static_cast<std::uint64_t>(*change);
      left.has_record = left.has_record || has_move(*effect, false);
      pc += effect->size;
    }
    return std::nullopt;
  }

  const blob& code_;
  effect_decoder decode_;
};

}  // namespace opcore::detail::hotspot
