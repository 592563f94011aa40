#pragma once

#include <opcore/analysis/sample_view.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/model/unsampled.hpp>

namespace opcore::detail {

/// How much of a set of samples has names and whole stacks. All figures count samples.
struct coverage {
  std::uint64_t samples = 0;
  std::map<event_id, tally> by_event;
  std::map<image_id, std::uint64_t> named;
  std::map<image_id, std::uint64_t> unnamed;
  std::uint64_t with_stacks = 0;  ///< 0 unless stacks were looked at.
  std::map<stack_end, std::uint64_t> truncated;
  bool has_generated_code = false;

  coverage(std::span<const sample_view> all, resolver& names, bool look_at_stacks) {
    const std::vector<frame_id> outermost =
        look_at_stacks ? outermost_frames(names.names()) : std::vector<frame_id>{};
    for (const sample_view& each : all) {
      const std::uint64_t count = each.amount().samples;
      samples += count;
      has_generated_code = has_generated_code || each.image().pid != 0;
      by_event[each.raw().event] += each.amount();
      if (is_unsampled(each.image())) continue;  // It has no code to name, and no stack.
      const function& holder = names[names.holder_of(leaf_of(each))];
      (holder.is_named && !holder.is_placeholder ? named : unnamed)[each.image().id] += count;
      if (!look_at_stacks || each.event().stacks == stack_method::none ||
          each.event().stacks == stack_method::arcs)
        continue;
      with_stacks += count;
      const frame first = each.catalog()[outermost[index(each.raw().stack)]];
      if (first.image == image_id::truncated)
        truncated[stack_end(first.offset.value % 255)] += count;
    }
  }

  [[nodiscard]] std::uint64_t complete_stacks() const {
    std::uint64_t complete = with_stacks;
    for (const auto& each : truncated) complete -= each.second;
    return complete;
  }

 private:
  /// By stack.
  static std::vector<frame_id> outermost_frames(const catalog& names) {
    std::vector<frame_id> found(names.stack_count());
    for (std::size_t i = 1; i < found.size(); ++i) {
      const stack_id caller = names.caller(stack_id(i));
      found[i] = caller == stack_id::empty ? names.leaf(stack_id(i)) : found[index(caller)];
    }
    return found;
  }
};

inline double percent(std::uint64_t part, std::uint64_t whole) {
  return tally{0, part}.percent_of({0, whole});
}

}  // namespace opcore::detail
