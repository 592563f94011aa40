#pragma once

#include <array>
#include <opcore/base/text.hpp>
#include <opcore/object/dwarf/tree.hpp>

namespace opcore::detail {

/// Spells a function from its debug entry, as a demangler would from its symbol. gcc gives no
/// linkage name to a function that is local to its unit.
class dwarf_name {
 public:
  static std::string of(Dwarf_Die declaration, dwarf_tree& tree) {
    return dwarf_name{tree}.qualified(declaration);
  }

 private:
  explicit dwarf_name(dwarf_tree& tree) : tree_{tree} {}

  /// Damaged entries may form a cycle, so one name may visit only so many.
  bool may_go_on() { return ++visits_ <= 512; }

  std::string qualified(Dwarf_Die entry) {
    if (!may_go_on()) return "?";
    entry = declaration_of(entry);
    if (const auto definition = linked_entry(entry, DW_AT_signature)) return qualified(*definition);
    const auto scope = tree_.scope_of(entry);
    std::string name = own_name(entry);
    if (dwarf_tag(&entry) == DW_TAG_subprogram) {
      if (!is_cpp(entry) || has_c_linkage(entry, scope)) return name;
      if (tree_.describes_types(entry)) name += parameters(entry);
    }
    const std::string outer = scope ? qualified(*scope) : "";
    return outer.empty() ? name : outer + "::" + name;
  }

  std::string own_name(Dwarf_Die entry) {
    const std::string_view name = entry_text(entry, DW_AT_name);
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_base_type) return std::string{demanglers_spelling(name)};
    if (tag == DW_TAG_namespace && name.empty()) return "(anonymous namespace)";
    if (tag == DW_TAG_subprogram || !dwarf_tree::has_no_name(entry)) return std::string{name};
    const bool is_closure = std::ranges::any_of(tree_.children_of(entry), [](Dwarf_Die member) {
      const std::string_view called = entry_text(member, DW_AT_name);
      return called.starts_with("operator()") || called.ends_with("<lambda>");
    });
    return is_closure ? "{lambda}" : "{unnamed type}";
  }

  static std::string_view demanglers_spelling(std::string_view type) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> spellings{
        {{"short int", "short"},
         {"short unsigned int", "unsigned short"},
         {"long int", "long"},
         {"long unsigned int", "unsigned long"},
         {"long long int", "long long"},
         {"long long unsigned int", "unsigned long long"},
         {"__int128 unsigned", "unsigned __int128"}}};
    for (const auto& [gccs, usual] : spellings)
      if (type == gccs) return usual;
    return type;
  }

  bool is_cpp(Dwarf_Die function) {
    Dwarf_Die root;
    if (dwarf_diecu(&function, &root, nullptr, nullptr) == nullptr) return false;
    switch (entry_number(root, DW_AT_language).value_or(0)) {
      case DW_LANG_C_plus_plus:
      case DW_LANG_C_plus_plus_03:
      case DW_LANG_C_plus_plus_11:
      case DW_LANG_C_plus_plus_14: return true;
      // The units that dwz makes state no language. Only C marks its prototypes.
      case 0: return tree_.scope_of(function) || !inherited_flag(function, DW_AT_prototyped);
      default: return false;
    }
  }

  static bool has_c_linkage(Dwarf_Die function, const std::optional<Dwarf_Die>& scope) {
    return !scope && inherited_flag(function, DW_AT_external) &&
           linkage_name_of(function).empty() &&
           entry_text(function, DW_AT_name).find('<') == std::string_view::npos;
  }

  /// In brackets, and then ` const` if `this` is.
  std::string parameters(Dwarf_Die function) {
    std::vector<std::string> types;
    bool is_const = false;
    const auto add = [&](Dwarf_Die each) {
      const int tag = dwarf_tag(&each);
      if (tag == DW_TAG_unspecified_parameters) types.emplace_back("...");
      if (tag != DW_TAG_formal_parameter) return;
      const auto type = unqualified(linked_entry(each, DW_AT_type));
      if (!inherited_flag(each, DW_AT_artificial)) {
        types.push_back(type_name(type));
      } else if (auto object = type ? linked_entry(*type, DW_AT_type) : std::nullopt) {
        is_const = is_const || dwarf_tag(&*object) == DW_TAG_const_type;
      }
    };
    for (Dwarf_Die each : tree_.children_of(function)) {
      add(each);
      if (dwarf_tag(&each) == DW_TAG_GNU_formal_parameter_pack)
        std::ranges::for_each(tree_.children_of(each), add);
    }
    return "(" + join(types, ", ") + (is_const ? ") const" : ")");
  }

  /// A parameter's own qualifiers are no part of a signature.
  std::optional<Dwarf_Die> unqualified(std::optional<Dwarf_Die> type) {
    while (type && may_go_on()) {
      const int tag = dwarf_tag(&*type);
      if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type &&
          (tag != DW_TAG_typedef || names_its_type(*type)))
        break;
      type = linked_entry(*type, DW_AT_type);
    }
    return type;
  }

  /// As in `typedef struct {} point`.
  static bool names_its_type(Dwarf_Die alias) {
    auto type = linked_entry(alias, DW_AT_type);
    return type && (is_class(*type) || dwarf_tag(&*type) == DW_TAG_enumeration_type) &&
           entry_text(*type, DW_AT_name).empty();
  }

  std::string type_name(std::optional<Dwarf_Die> type) {
    if (!type) return "void";
    if (!may_go_on()) return "?";
    auto inner = linked_entry(*type, DW_AT_type);
    const auto derived = [&](const std::string& sign) {
      if (!inner || dwarf_tag(&*inner) != DW_TAG_subroutine_type) return type_name(inner) + sign;
      return type_name(linked_entry(*inner, DW_AT_type)) + " (" + sign + ")" + parameters(*inner);
    };
    switch (dwarf_tag(&*type)) {
      case DW_TAG_pointer_type: return derived("*");
      case DW_TAG_reference_type: return derived("&");
      case DW_TAG_rvalue_reference_type: return derived("&&");
      case DW_TAG_ptr_to_member_type:
        return derived(" " + type_name(linked_entry(*type, DW_AT_containing_type)) + "::*");
      case DW_TAG_const_type: return type_name(inner) + " const";
      case DW_TAG_volatile_type: return type_name(inner) + " volatile";
      case DW_TAG_restrict_type: return type_name(inner);
      case DW_TAG_array_type: return type_name(inner) + " []";
      case DW_TAG_subroutine_type: return type_name(inner) + " " + parameters(*type);
      case DW_TAG_typedef: return names_its_type(*type) ? qualified(*type) : type_name(inner);
      default: return qualified(*type);
    }
  }

  dwarf_tree& tree_;
  int visits_ = 0;
};

}  // namespace opcore::detail
