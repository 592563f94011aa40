#pragma once

#include <opcore/analysis/filter.hpp>
#include <opcore/oprofile/specification.hpp>

namespace opcore::detail {

/// OProfile's `-i` and `-e`. Exclusion wins.
struct symbol_filter {
  std::vector<std::string> included;
  std::vector<std::string> excluded;
  bool may_be_absent = false;  ///< As on one side of a differential.

  [[nodiscard]] bool empty() const { return included.empty() && excluded.empty(); }

  [[nodiscard]] bool keeps(const resolver& names, function_id id) const {
    const auto names_it = [&](const std::string& pattern) {
      return names_function(names, id, pattern);
    };
    return (included.empty() || std::ranges::any_of(included, names_it)) &&
           std::ranges::none_of(excluded, names_it);
  }

  /// A warning for each included name that no function has. If none has any, that is an error.
  [[nodiscard]] std::vector<notice> check_included(const resolver& names) const {
    std::vector<notice> missing;
    if (may_be_absent) return missing;
    for (const std::string& pattern : included) {
      std::vector<std::string_view> others;
      for (std::size_t i = 0;
           i < names.function_count() && !names_function(names, function_id(i), pattern); ++i)
        others.push_back(std::string_view{names.name_of(function_id(i))}.substr(
            0, names.name_of(function_id(i)).find('(', 1)));
      if (others.size() == names.function_count())
        missing.push_back({"no sampled function is called '" + pattern + "'",
                           suggestion(pattern, others) + "opreport -l lists them."});
    }
    if (!missing.empty() && missing.size() == included.size())
      throw error{missing[0].text, "", missing[0].remedy};
    return missing;
  }
};

/// Which samples a report is about.
struct selection {
  specification asked;
  std::vector<condition> conditions;
  symbol_filter symbols;
  bool only_applications = false;  ///< Leaves out libraries and the kernel.
  bool may_match_nothing = false;  ///< As in one of many profiles.

  void add_needs(distinctions& needs) const {
    asked.add_needs(needs);
    for (const condition& each : conditions) {
      if (const auto& tested = each.tested()) needs.add(*tested);
      needs.stacks = needs.stacks || !each.tested();
    }
  }

  [[nodiscard]] bool keeps(const sample_view& taken) const {
    resolver& names = resolver_of(taken);
    if (only_applications && names.label_of(taken.image().id) != names.label_of(taken.task().app))
      return false;
    return asked.keeps(taken, taken.image()) &&
           std::ranges::all_of(conditions, [&](const condition& each) { return each(taken); }) &&
           (symbols.empty() || symbols.keeps(names, names.innermost(leaf_of(taken))));
  }

  /// A stored arc belongs to the image of its caller.
  [[nodiscard]] bool keeps_arc(const sample_view& arc) const {
    const catalog& catalog = arc.catalog();
    const image& caller = catalog[catalog[catalog.leaf(catalog.caller(arc.raw().stack))].image];
    return asked.keeps(arc, caller) &&
           std::ranges::all_of(conditions, [&](const condition& each) { return each(arc); });
  }
};

}  // namespace opcore::detail
