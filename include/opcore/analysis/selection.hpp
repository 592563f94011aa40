#pragma once

#include <opcore/analysis/filter.hpp>
#include <opcore/analysis/fold.hpp>

namespace opcore::detail {

/// OProfile's `-i` and `-e`. Exclusion wins.
struct symbol_filter {
  std::vector<std::string> included;
  std::vector<std::string> excluded;

  [[nodiscard]] bool empty() const { return included.empty() && excluded.empty(); }

  [[nodiscard]] bool keeps(const resolver& names, function_id id) const {
    const auto names_it = [&](const std::string& pattern) {
      return names_function(names, id, pattern);
    };
    return (included.empty() || std::ranges::any_of(included, names_it)) &&
           std::ranges::none_of(excluded, names_it);
  }
};

/// Which samples a report is about.
struct selection {
  std::vector<condition> conditions;
  symbol_filter symbols;
  bool only_applications = false;  ///< Leaves out libraries and the kernel.

  void add_needs(distinctions& needs) const {
    for (const condition& each : conditions) {
      if (const auto& tested = each.tested()) needs.add(*tested);
      needs.stacks = needs.stacks || !each.tested();
    }
  }

  [[nodiscard]] bool keeps(const sample_view& taken) const {
    resolver& names = resolver_of(taken);
    if (only_applications && names.label_of(taken.image().id) != names.label_of(taken.task().app))
      return false;
    return std::ranges::all_of(conditions, [&](const condition& each) { return each(taken); }) &&
           (symbols.empty() || symbols.keeps(names, names.innermost(leaf_of(taken))));
  }
};

}  // namespace opcore::detail
