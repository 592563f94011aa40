#pragma once

#include <opcore/analysis/sample_view.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/model/unsampled.hpp>

namespace opcore::detail {

/// By stack. The mark of a cut is the outermost frame, except below the thread's name in folded
/// stacks.
inline std::vector<stack_end> ends_of_stacks(const catalog& catalog) {
  std::vector<stack_end> found(catalog.stack_count(), stack_end::complete);
  std::vector<bool> is_mark(catalog.frame_count());
  for (std::size_t i = 0; i < is_mark.size(); ++i)
    is_mark[i] = catalog[frame_id(i)].image == image_id::truncated;
  for (std::size_t i = 1; i < found.size(); ++i) {
    const frame_id leaf = catalog.leaf(stack_id(i));
    found[i] = is_mark[index(leaf)] ? stack_end(catalog[leaf].offset.value % 255)
                                    : found[index(catalog.caller(stack_id(i)))];
  }
  return found;
}

/// How much of a set of samples has names and whole stacks. The figures count samples. For an event
/// that has only weights, those of names and stacks count its distinct stacks.
struct coverage {
  std::uint64_t samples = 0;
  std::uint64_t entries = 0;  ///< What `named` and `unnamed` are parts of.
  std::map<event_id, tally> by_event;
  std::map<image_id, std::uint64_t> named;
  std::map<image_id, std::uint64_t> unnamed;
  std::uint64_t with_stacks = 0;  ///< 0 unless stacks were looked at.
  std::map<stack_end, std::uint64_t> truncated;
  bool has_generated_code = false;

  coverage() = default;
  coverage(std::span<const sample_view> all, naming& names) {
    const bool look_at_stacks = names.kept.stacks;
    const std::vector<stack_end> ends =
        look_at_stacks ? ends_of_stacks(names.catalog) : std::vector<stack_end>{};
    for (const sample_view& each : all) {
      const std::uint64_t count = each.event().is_sampled ? each.amount().samples : 1;
      samples += each.amount().samples;
      entries += count;
      has_generated_code = has_generated_code || each.image().pid != 0;
      by_event[each.raw().event] += each.amount();
      if (is_unsampled(each.image())) continue;  // It has no code to name, and no stack.
      const function& holder = names[names.frames.holder(leaf_of(each))];
      (holder.is_named && !holder.is_placeholder ? named : unnamed)[each.image().id] += count;
      if (!look_at_stacks || each.event().stacks == stack_method::none ||
          each.event().stacks == stack_method::arcs)
        continue;
      with_stacks += count;
      if (const stack_end end = ends[index(each.raw().stack)]; end != stack_end::complete)
        truncated[end] += count;
    }
  }

  [[nodiscard]] std::uint64_t complete_stacks() const {
    std::uint64_t complete = with_stacks;
    for (const auto& each : truncated) complete -= each.second;
    return complete;
  }
};

/// The sums of a whole profile, before any filter.
struct recorded_totals {
  std::map<event_id, tally> sampled;
  std::map<event_id, std::map<unsampled_cause, tally>> unsampled;

  void add(const sample_view& taken) {
    const event_id event = taken.raw().event;
    const auto cause = unsampled_cause(taken.catalog()[leaf_of(taken)].offset.value % 4);
    (is_unsampled(taken.image()) ? unsampled[event][cause] : sampled[event]) += taken.amount();
  }
};

inline double percent(std::uint64_t part, std::uint64_t whole) {
  return tally{0, part}.percent_of({0, whole});
}

}  // namespace opcore::detail
