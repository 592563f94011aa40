#pragma once

#include <opcore/unwind/code_evidence.hpp>

namespace opcore::detail {

/// Joins a precise sample's instruction to its stack.
///
/// With PEBS and IBS the registers and the stack are those of an interrupt that comes a little
/// later, when the thread may have made a call or returned. The stack is unwound from there, and
/// the sampled instruction then takes its place in one of the innermost frames.
template <class Arch>
class precise_leaf {
 public:
  precise_leaf(rule_cache<Arch>& rules, code_evidence<Arch>& evidence)
      : rules_{rules}, evidence_{evidence} {}

  /// The interrupt's frames are those from `first` on. False if none of them is known to be the
  /// sample's own or its caller's; the sample is then left as the only one.
  bool join(frame sampled, std::vector<frame>& frames, std::size_t first) {
    constexpr std::size_t most_calls_made = 3;
    const auto begin = frames.begin() + static_cast<std::ptrdiff_t>(first);
    const auto end =
        begin + static_cast<std::ptrdiff_t>(std::min(most_calls_made, frames.size() - first));
    const auto own = function_of(sampled);
    const auto is_own = [&](frame each) {
      constexpr std::uint64_t near = 256;
      if (each.image != sampled.image) return false;
      return own ? function_of(each) == own
                 : each.offset.value - sampled.offset.value + near < 2 * near;
    };
    if (const auto found = std::find_if(begin, end, is_own); found != end) {
      *found = sampled;
      frames.erase(begin, found);
      return true;
    }
    for (auto each = begin; own && each != end; ++each) {
      const auto call = recent_call(*each, {sampled.image, *own});
      if (!call) continue;
      *each = *call;
      frames.insert(frames.erase(begin, each), sampled);
      return true;
    }
    frames.resize(first);
    frames.push_back(sampled);
    return false;
  }

 private:
  /// Where the function that holds `place` starts.
  std::optional<file_offset> function_of(frame place) {
    binary* code = rules_.code_of(place);
    const auto at = code != nullptr ? code->elf().to_address(place.offset) : std::nullopt;
    if (!at) return std::nullopt;
    if (const auto* described = code->eh_frame().find(*at))
      return place.offset - (*at - described->start);
    const auto named = code->symbols().find_sized(*at);
    return named ? std::optional{place.offset - (*at - named->start)} : std::nullopt;
  }

  /// The direct call of `callee` that comes shortly before `place`, in the same function.
  std::optional<frame> recent_call(frame place, frame callee) {
    constexpr std::uint64_t longest_skid = 256;
    const auto start = place.image == callee.image ? function_of(place) : std::nullopt;
    for (frame at = place;
         start && at.offset > *start && place.offset - at.offset < longest_skid;) {
      at.offset = at.offset - 1;
      if (evidence_.target_of(at) == callee) return at;
    }
    return std::nullopt;
  }

  rule_cache<Arch>& rules_;
  code_evidence<Arch>& evidence_;
};

}  // namespace opcore::detail
