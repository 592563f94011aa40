#pragma once

#include <opcore/reports/columns.hpp>

namespace opcore::detail {

/// A dataset with the columns and the applications that OProfile's tables give it.
struct separated_profile {
  const dataset& data;
  column_set columns{data};
  by_owner applications{};
  naming& names = naming_of(data);

  /// The application that is charged for the sample's code in `held`.
  [[nodiscard]] text_id app_of(const sample_view& taken, const image& held) const {
    // Idle time and interrupts are no program's use of the kernel, and stay apart from it.
    by_owner policy = applications;
    policy.separates_kernel |= taken.task().pid == 0 && taken.app().kind == image_kind::unknown;
    return names.images.path(policy.owner(taken, held));
  }
};

/// A function's name in OProfile's tables, where unnamed code goes by the path of its image.
inline const std::string& title_of(naming& names, function_id id, bool is_short = false) {
  if (!names[id].is_named) return names.catalog[names[id].image].path;
  return is_short ? names.shown.of(id) : names.functions.name(id);
}

}  // namespace opcore::detail
