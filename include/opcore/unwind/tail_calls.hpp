#pragma once

#include <opcore/base/lookup.hpp>
#include <opcore/unwind/instruction_cache.hpp>

namespace opcore::detail {

/// Puts back into a stack the functions that ended in a tail call, and so left no frame. That is
/// usual for one whose last act is to allocate, or to release a lock.
///
/// The proof is a direct call to the start of a function, with a frame below it that lies in
/// another: control has passed through the first.
template <class Arch>
class tail_calls {
 public:
  /// Null for code without a name.
  using function_finder = std::function<const symbol*(frame)>;

  tail_calls(catalog& catalog, effect_decoder decode, code_fetcher fetch, function_finder find)
      : catalog_{catalog}, decode_{decode}, fetch_{std::move(fetch)}, find_{std::move(find)} {}

  stack_id restored(stack_id stack) {
    std::vector<stack_id> path;
    for (; stack != stack_id::empty && !restored_.contains(stack); stack = catalog_.caller(stack))
      path.push_back(stack);
    stack_id result = stack != stack_id::empty ? restored_.at(stack) : stack;
    for (auto next = path.rbegin(); next != path.rend(); stack = *next++) {
      const frame_id callee = catalog_.leaf(*next);
      for (const frame each : memoized(between_, pack(catalog_.leaf(stack), callee), [&] {
             return between(catalog_[catalog_.leaf(stack)], catalog_[callee]);
           }))
        result = catalog_.add(result, each);
      restored_[*next] = result = catalog_.add(result, catalog_[callee]);
    }
    return result;
  }

 private:
  /// A jump that may leave its function.
  struct exit {
    frame last_byte;
    std::optional<frame> target;
  };

  /// Outermost first.
  std::vector<frame> between(frame caller, frame callee) {
    constexpr std::size_t longest_chain = 8;
    std::vector<frame> found;
    if (decode_ == nullptr || catalog_[caller.image].kind != image_kind::file ||
        catalog_[callee.image].kind != image_kind::file)
      return found;
    const symbol* named = find_(callee);
    const std::string reached = named != nullptr ? named->name : "";
    for (auto next = target_of_call(caller); next && found.size() < longest_chain;) {
      const symbol* function = find_(*next);
      if (function == nullptr || function->start != next->offset ||
          function->name.ends_with("@plt") ||
          (next->image == callee.image &&
           (function->contains(callee.offset) || reached.starts_with(function->name + "."))))
        break;
      const frame start = *next;
      std::vector<exit> exits =
          memoized(exits_, start, [&] { return exits_of(start.image, symbol{*function}); });
      if (exits.empty()) break;
      const auto misses = [&](const exit& each) {
        const symbol* to = each.target ? find_(*each.target) : nullptr;
        return to == nullptr || (to->name != reached && to->name != reached + "@plt");
      };
      if (!std::ranges::all_of(exits, misses)) std::erase_if(exits, misses);
      // Of several ways out, the one that was taken is not known, and so neither is the line.
      found.push_back(exits.size() == 1 ? exits.front().last_byte : start);
      next = exits.size() == 1 ? exits.front().target : std::nullopt;
    }
    return found;
  }

  std::optional<frame> target_of_call(frame caller) {
    const file_offset after = caller.offset + 1;
    const std::string before =
        fetch_({caller.image, after - Arch::longest_call}, Arch::longest_call);
    const auto distance =
        before.size() == Arch::longest_call ? Arch::call_before(before).distance : std::nullopt;
    if (!distance) return std::nullopt;
    return frame{caller.image, after + static_cast<std::uint64_t>(*distance)};
  }

  std::vector<exit> exits_of(image_id owner, const symbol& function) {
    constexpr std::uint64_t longest_function = 1U << 18U;
    using control = instruction_effect::control;
    const std::string code =
        fetch_({owner, function.start}, std::min(function.size, longest_function));
    std::vector<exit> found;
    for (std::size_t at = 0; at < code.size();) {
      const auto effect = decode_(Arch::machine, std::string_view{code}.substr(at));
      if (!effect) break;
      const file_offset start = function.start + std::exchange(at, at + effect->size);
      if (effect->flow != control::jump && effect->flow != control::branch &&
          effect->flow != control::tail_call)
        continue;
      exit next{{owner, start + (effect->size - 1U)}, {}};
      if (effect->distance) {
        next.target = {owner, start + static_cast<std::uint64_t>(*effect->distance)};
        if (function.contains(next.target->offset)) continue;
        if (const symbol* to = find_(*next.target); to != nullptr && to->name.ends_with(".cold"))
          continue;
      }
      found.push_back(next);
    }
    return found;
  }

  catalog& catalog_;
  effect_decoder decode_;
  code_fetcher fetch_;
  function_finder find_;
  boost::unordered_flat_map<frame, std::vector<exit>, frame_hash> exits_;  // By function.
  boost::unordered_flat_map<stack_id, stack_id> restored_;
  boost::unordered_flat_map<std::uint64_t, std::vector<frame>> between_;  // By caller and callee.
};

}  // namespace opcore::detail
