#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <opcore/base/lookup.hpp>
#include <opcore/object/dwarf/entry.hpp>
#include <vector>

namespace opcore::detail {

/// Finds what surrounds a debug entry. DWARF has no links to parents, and libdw would search the
/// whole unit each time, so the children of each entry on the way down are kept.
class dwarf_tree {
 public:
  const std::vector<Dwarf_Die>& children_of(Dwarf_Die parent) {
    return memoized(children_, parent.addr, [&] {
      std::vector<Dwarf_Die> children;
      for_each_child(parent, [&](const Dwarf_Die& child) { children.push_back(child); });
      return children;
    });
  }

  /// The namespace, type or function that an entry is declared in; nothing at the top of a unit.
  std::optional<Dwarf_Die> scope_of(Dwarf_Die entry) {
    constexpr int deepest = 256;
    std::optional<Dwarf_Die> scope;
    Dwarf_Die parent;
    if (dwarf_diecu(&entry, &parent, nullptr, nullptr) == nullptr) return scope;
    for (int depth = 0; depth < deepest; ++depth) {
      const std::vector<Dwarf_Die>& children = children_of(parent);
      const auto after =
          std::ranges::upper_bound(children, entry.addr, std::less{}, &Dwarf_Die::addr);
      if (after == children.begin()) break;
      parent = after[-1];
      if (parent.addr == entry.addr) return scope;
      if (dwarf_tag(&parent) != DW_TAG_lexical_block) scope = parent;
    }
    return std::nullopt;
  }

  /// The type of the C++ lambda whose body a function is.
  std::optional<Dwarf_Die> closure_of(Dwarf_Die function) {
    if (!entry_text(function, DW_AT_name).starts_with("operator()")) return std::nullopt;
    const auto scope = scope_of(function);
    return scope && is_class(*scope) && has_no_name(*scope) ? scope : std::nullopt;
  }

  static bool has_no_name(Dwarf_Die type) {
    const std::string_view name = entry_text(type, DW_AT_name);
    return name.empty() || name.starts_with("<lambda");
  }

  /// False for a unit from `-g1` or `-gline-tables-only`, which has no scopes and no parameters.
  bool describes_types(Dwarf_Die entry) { return summary_around(entry).has_types; }

  /// Whether a function's unit has no scopes, and the bare name does not say which one it is.
  bool is_unclear(Dwarf_Die function) {
    unit_summary& unit = summary_around(function);
    const std::string_view name = entry_text(function, DW_AT_name);
    return !unit.has_types && (name.starts_with("operator()") || unit.functions[name] > 1);
  }

 private:
  struct unit_summary {
    bool has_types = false;
    std::map<std::string_view, int> functions;  ///< How many have each name, if it has no types.
  };

  unit_summary& summary_around(Dwarf_Die entry) {
    const auto [known, is_new] = units_.try_emplace(entry.cu);
    unit_summary& unit = known->second;
    Dwarf_Die root;
    if (!is_new || dwarf_diecu(&entry, &root, nullptr, nullptr) == nullptr) return unit;
    unit.has_types = std::ranges::any_of(children_of(root), [](Dwarf_Die each) {
      const int tag = dwarf_tag(&each);
      return (tag != DW_TAG_subprogram && tag != DW_TAG_variable) ||
             dwarf_hasattr(&each, DW_AT_type) != 0;
    });
    if (unit.has_types) return unit;
    for (Dwarf_Die each : children_of(root))
      if (dwarf_hasattr(&each, DW_AT_name) != 0) ++unit.functions[entry_text(each, DW_AT_name)];
    return unit;
  }

  std::map<const void*, std::vector<Dwarf_Die>> children_;
  std::map<const Dwarf_CU*, unit_summary> units_;
};

}  // namespace opcore::detail
