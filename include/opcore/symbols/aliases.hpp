#pragma once

#include <opcore/model/symbol.hpp>
#include <opcore/object/elf/elf_symbols.hpp>
#include <opcore/symbols/demangle.hpp>

namespace opcore::detail {

inline bool is_cpp_or_rust(std::string_view name) {
  return name.starts_with("_Z") || name.starts_with("_R");
}

/// C libraries are full of aliases that are weak, indirect, versioned or have a reserved name.
inline bool is_library_alias(const elf_symbols::entry& named) {
  const std::string_view name = named.name;
  if (is_cpp_or_rust(name)) return false;
  const bool is_reserved =
      name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
  const bool is_old_version =
      name != unversioned(name) && name.find("@@") == std::string_view::npos;
  return is_reserved || is_old_version || named.binding == STB_WEAK || named.is_indirect;
}

/// Whether symbols at one address may be C functions that were folded. ELF does not tell those
/// from aliases, so this goes by how each comes about.
inline bool may_be_folded_c(const std::vector<elf_symbols::entry>& group,
                            const elf_symbols& table) {
  if (table.linker_can_fold()) return true;
  // A compiler folds only into one function that other units can see.
  std::set<std::string_view> visible;
  for (const elf_symbols::entry& each : group)
    if (each.binding != STB_LOCAL) visible.insert(unversioned(each.name));
  return visible.size() <= 1 && std::ranges::none_of(group, is_library_alias);
}

/// Gives `function`, which is called after `best`, the other names that its code has.
inline void add_other_names(symbol& function, const elf_symbols::entry& best,
                            const elf_symbols& table) {
  std::vector<elf_symbols::entry> group = table.group_of(best);
  std::set<std::string_view> seen;
  std::set<std::string> functions;
  const auto add_alias = [&](std::string_view name) {
    if (!name.empty() && name != function.name) function.aliases.emplace_back(name);
  };
  const bool counts_c_names = may_be_folded_c(group, table);
  std::uint64_t length = 0;
  for (const elf_symbols::entry& each : group) {
    const std::string_view name = unversioned(each.name);
    if (!seen.insert(name).second) continue;
    if ((length += name.size()) > limit::aliases_length) break;
    const bool is_own_function =
        each.is_function && each.has_size() &&
        (is_cpp_or_rust(name) || (counts_c_names && !is_library_alias(each)));
    // The variants of a constructor demangle alike, and so do a function and its `.localalias`.
    if (is_own_function &&
        functions.insert(demangled(name.substr(0, clone_suffix_at(name)))).second) {
      function.folded.emplace_back(name);
    } else {
      add_alias(name);
    }
  }
  if (function.folded.size() == 1) add_alias(std::exchange(function.folded, {}).front());

  if (group.empty()) group.push_back(best);
  for (const elf_symbols::entry& each : group)
    if (const auto name = table.indirect_function_of(each); seen.insert(name).second)
      add_alias(name);
}

}  // namespace opcore::detail
