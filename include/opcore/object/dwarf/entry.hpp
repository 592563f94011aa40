#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>

// The attributes of a debug entry. It inherits those of its abstract origin and its declaration.
namespace opcore::detail {

inline std::optional<std::uint64_t> number_in(Dwarf_Attribute* attribute) {
  Dwarf_Word value = 0;
  if (dwarf_formudata(attribute, &value) != 0) return std::nullopt;
  return value;
}

inline std::optional<std::uint64_t> entry_number(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  return number_in(dwarf_attr(&entry, name, &attribute));
}

inline std::optional<std::uint64_t> inherited_number(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  return number_in(dwarf_attr_integrate(&entry, name, &attribute));
}

inline std::string_view entry_text(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* value = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return value != nullptr ? value : "";
}

inline bool inherited_flag(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  bool value = false;
  return dwarf_formflag(dwarf_attr_integrate(&entry, name, &attribute), &value) == 0 && value;
}

inline std::optional<Dwarf_Die> linked_entry(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr(&entry, name, &attribute), &target) == nullptr)
    return std::nullopt;
  return target;
}

inline std::string_view linkage_name_of(Dwarf_Die entry) {
  const std::string_view name = entry_text(entry, DW_AT_linkage_name);
  return name.empty() ? entry_text(entry, DW_AT_MIPS_linkage_name) : name;
}

/// The entry that all instances of a function lead to. It lies in the function's scope.
inline Dwarf_Die declaration_of(Dwarf_Die entry) {
  constexpr int longest_chain = 16;
  for (int i = 0; i < longest_chain; ++i) {
    auto next = linked_entry(entry, DW_AT_abstract_origin);
    if (!next) next = linked_entry(entry, DW_AT_specification);
    if (!next) break;
    entry = *next;
  }
  return entry;
}

template <class Visit>
void for_each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child))
    visit(child);
}

/// The files that `attribute` counts in, which are those of its own unit; null if it has none.
inline Dwarf_Files* files_of_unit(const Dwarf_Attribute& attribute, Dwarf_Die& root) {
  Dwarf_Files* files = nullptr;
  const bool has_root = dwarf_cu_die(attribute.cu, &root, nullptr, nullptr, nullptr, nullptr,
                                     nullptr, nullptr) != nullptr;
  return has_root && dwarf_getsrcfiles(&root, &files, nullptr) == 0 ? files : nullptr;
}

inline bool is_class(Dwarf_Die entry) {
  const int tag = dwarf_tag(&entry);
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

}  // namespace opcore::detail
