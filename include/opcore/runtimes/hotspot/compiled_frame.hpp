#pragma once

#include <opcore/runtimes/hotspot/code_cache.hpp>

namespace opcore::detail::hotspot {

/// A compiled frame has a fixed size, except in the prologue and the epilogue. There the
/// instructions tell how much has been pushed, or is left to pop.
class compiled_frame {
 public:
  compiled_frame(const blob& code, effect_decoder decode) : code_{code}, decode_{decode} {}

  [[nodiscard]] frame_extent at(std::uint64_t pc) const {
    if (code_.frame_size == 0 || pc == code_.entry || (pc < code_.entry && !code_.is_for_loop))
      return {pushed_by_call, false};
    if (decode_ == nullptr) return {code_.frame_size};
    if (const auto growing = in_prologue(pc)) return *growing;
    return by_what_follows(pc);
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

  /// In an epilogue, what is left to pop before the return, or before the jump that passes on an
  /// exception. Its only branch is the poll's, which is not taken. Elsewhere the frame, and any
  /// words that the code has pushed for a moment.
  [[nodiscard]] frame_extent by_what_follows(std::uint64_t pc) const {
    constexpr int longest = 12;
    constexpr std::int64_t most_pushed = 32;
    std::int64_t popped = 0;
    std::int64_t pushed = 0;
    bool has_record = false;
    bool is_straight = true;
    for (int i = 0; i < longest; ++i) {
      const auto effect = decode_(host_architecture, code_.code_at(pc));
      if (!effect) break;
      const bool is_whole = static_cast<std::uint64_t>(popped) + pushed_by_call >= code_.frame_size;
      if (effect->flow == control::returns || (effect->flow == control::jump && is_whole))
        return {static_cast<std::uint64_t>(popped) + pushed_by_call, has_record};
      const auto change = effect->flow == control::call ? 0 : stack_change(*effect);
      if (!change || (effect->flow != control::next && effect->flow != control::branch &&
                      effect->flow != control::call))
        break;
      popped += *change;
      has_record = has_record || has_move(*effect, false);
      is_straight = is_straight && effect->flow != control::branch && *change <= 8;
      if (is_straight && !has_record && popped <= most_pushed) pushed = std::max(pushed, popped);
      pc += effect->size;
    }
    return {code_.frame_size + static_cast<std::uint64_t>(pushed)};
  }

  const blob& code_;
  effect_decoder decode_;
};

}  // namespace opcore::detail::hotspot
