#pragma once

#include <opcore/analysis/sample_view.hpp>
#include <opcore/model/imported_code.hpp>

namespace opcore::detail {

/// What flame graphs colour by, and comparisons keep apart. A `group` is a thread, or a whole.
enum class frame_kind : std::uint8_t { user, inlined, kernel, unnamed, wait, truncated, group };

inline frame_kind kind_of(const naming& names, function_id id) {
  const function& found = names[id];
  if (found.image == image_id::truncated) return frame_kind::truncated;
  if (names.catalog[found.image].in_kernel()) return frame_kind::kernel;
  if (!found.is_named || found.is_placeholder) return frame_kind::unnamed;
  if (names.catalog[found.image].path == wait_image) return frame_kind::wait;
  return found.is_inlined ? frame_kind::inlined : frame_kind::user;
}

/// Whether a sample's stack begins with its thread's name, as one from folded stacks does.
inline bool starts_with_comm(const sample_view& taken) {
  naming& names = naming_of(taken);
  stack_id stack = taken.raw().stack;
  if (stack == stack_id::empty) return false;
  while (names.catalog.caller(stack) != stack_id::empty) stack = names.catalog.caller(stack);
  const image& owner = names.catalog.leaf_image(stack);
  const bool is_folded = owner.kind == image_kind::unknown || owner.kind == image_kind::truncated ||
                         imported::problem_of(owner) == &imported::folded_stacks;
  const std::string& comm = taken.task().comm;
  return is_folded && names[names[names.frames.holder(names.catalog.leaf(stack))].linkage_name] ==
                          (comm.empty() ? "[unknown]" : comm);
}

}  // namespace opcore::detail
