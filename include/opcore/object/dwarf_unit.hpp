#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <opcore/object/line_program.hpp>
#include <optional>

namespace opcore::detail {

/// One level of source code behind an address. Its text lasts as long as its unit.
struct dwarf_location {
  std::string_view function;  ///< Possibly mangled; empty for the function that was not inlined.
  std::string_view file;
  std::uint32_t line = 0;
  std::uint32_t function_line = 0;
};

/// Visits the ranges of an entry that lie in code. The others belong to discarded functions.
template <class Visit>
void for_each_range(Dwarf_Die& entry, const line_program::code_test& is_code, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;)
    if (start < end && is_code(elf_address{start})) visit(address_range{{start}, {end}});
}

inline std::optional<std::uint64_t> entry_number(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) != 0) return std::nullopt;
  return value;
}

/// An attribute of the entry, or of those that it is an instance or the definition of.
inline std::string_view entry_text(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* value = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return value != nullptr ? value : "";
}

inline std::string_view linkage_name_of(Dwarf_Die& entry) {
  const std::string_view name = entry_text(entry, DW_AT_linkage_name);
  return !name.empty() ? name : entry_text(entry, DW_AT_MIPS_linkage_name);
}

/// The root of a unit's entries. With split DWARF it is in another file, which libdw opens when
/// asked for it; nothing if that is missing.
inline std::optional<Dwarf_Die> tree_of(Dwarf_Die root) {
  Dwarf_Die split{};
  std::uint8_t type = 0;
  if (dwarf_cu_info(root.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) != 0 ||
      type != DW_UT_skeleton)
    return root;
  return split.addr != nullptr ? std::optional{split} : std::nullopt;
}

/// The lines and inlined calls of one compilation unit, indexed by address. libdw's own lookups
/// scan, and miss what clang, LTO and Rust emit.
class dwarf_unit {
 public:
  dwarf_unit(Dwarf_Die root, bytes line_section, line_program::code_test is_code)
      : root_{root}, is_code_{std::move(is_code)} {
    const auto table = entry_number(root_, DW_AT_stmt_list);
    if (table && *table < line_section.size())
      rows_ = line_program::rows_of(line_section.substr(*table), is_code_);
    if (dwarf_getsrcfiles(&root_, &files_, nullptr) != 0) files_ = nullptr;
    directory_ = entry_text(root_, DW_AT_comp_dir);
  }

  /// Innermost first. `with_inlines` false gives only the innermost file and line.
  std::vector<dwarf_location> locate(elf_address at, bool with_inlines) {
    const line_program::row* row = covering(rows_, at);
    std::vector<dwarf_location> chain;
    chain.push_back(row != nullptr ? dwarf_location{{}, path_of(row->file), row->line}
                                   : dwarf_location{});
    if (with_inlines) {
      for (std::size_t i = innermost_scope(at); i != none && scopes_[i].parent != none;
           i = scopes_[i].parent) {
        const dwarf_location& call = call_of(i);
        chain.back().function = call.function;
        chain.back().function_line = call.function_line;
        chain.push_back({{}, call.file, call.line});
      }
    }
    if (row == nullptr && chain.size() == 1) chain.clear();
    return chain;
  }

 private:
  static constexpr std::size_t none = ~std::size_t{0};

  /// A function, or a call that was inlined into its parent.
  struct scope {
    Dwarf_Die entry;
    std::size_t parent;
  };
  struct scope_range : address_range {
    std::size_t scope;
  };

  static std::string_view name_of(Dwarf_Die& call) {
    for (const std::string_view found : {linkage_name_of(call), entry_text(call, DW_AT_name)})
      if (!found.empty()) return found;
    return "[inlined]";
  }

  /// The inlined function of a scope, with the file and line of its call.
  const dwarf_location& call_of(std::size_t scope) {
    const auto [known, is_new] = calls_.try_emplace(scope);
    if (!is_new) return known->second;
    Dwarf_Die& call = scopes_[scope].entry;
    const auto file = entry_number(call, DW_AT_call_file);
    int declared = 0;
    dwarf_decl_line(&call, &declared);
    return known->second = {
               name_of(call), file ? path_of(*file) : std::string_view{},
               static_cast<std::uint32_t>(entry_number(call, DW_AT_call_line).value_or(0)),
               static_cast<std::uint32_t>(declared)};
  }

  std::string_view path_of(std::uint64_t file) {
    const auto [known, is_new] = paths_.try_emplace(file);
    if (!is_new) return known->second;
    const char* name = files_ != nullptr ? dwarf_filesrc(files_, file, nullptr, nullptr) : nullptr;
    const std::string path = name != nullptr ? name : "";
    if (path.empty() || path == "???") return {};
    // libdw adds the unit's folder only to files that lie directly in it.
    const std::string prefix = std::string{directory_} + "/";
    return known->second = directory_.empty() || path.starts_with('/') || path.starts_with(prefix)
                               ? path
                               : prefix + path;
  }

  std::size_t innermost_scope(elf_address at) {
    if (!std::exchange(indexed_, true)) index_scopes();
    std::size_t found = none;
    for (const auto& level : levels_) {
      const scope_range* inner = covering(level, at);
      if (inner == nullptr) break;
      found = inner->scope;
    }
    return found;
  }

  void index_scopes() {
    Dwarf_Die tree = tree_of(root_).value_or(root_);
    add_children(tree, none, 0, 0);
    for (auto& level : levels_) sort_by_start(level);
  }

  void add_children(Dwarf_Die& parent, std::size_t owner, std::size_t level, std::size_t nesting) {
    constexpr std::size_t deepest_nesting = 1024;
    Dwarf_Die child;
    if (nesting == deepest_nesting || dwarf_child(&parent, &child) != 0) return;
    do {
      switch (dwarf_tag(&child)) {
        case DW_TAG_subprogram: add_scope(child, none, 0, nesting); break;
        case DW_TAG_inlined_subroutine:
          if (owner != none) add_scope(child, owner, level, nesting);
          break;
        // Rust and clang define functions inside namespaces and types.
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type: add_children(child, owner, level, nesting + 1); break;
        default: break;
      }
    } while (dwarf_siblingof(&child, &child) == 0);
  }

  void add_scope(Dwarf_Die& entry, std::size_t parent, std::size_t level, std::size_t nesting) {
    std::size_t added = none;
    for_each_range(entry, is_code_, [&](address_range range) {
      if (added == none) {
        added = scopes_.size();
        scopes_.push_back({entry, parent});
        levels_.resize(std::max(levels_.size(), level + 1));
      }
      levels_[level].push_back({range, added});
    });
    if (added != none || parent == none) add_children(entry, added, level + 1, nesting + 1);
  }

  Dwarf_Die root_;
  line_program::code_test is_code_;
  std::vector<line_program::row> rows_;
  Dwarf_Files* files_ = nullptr;
  std::string_view directory_;
  std::map<std::uint64_t, std::string> paths_;
  std::map<std::size_t, dwarf_location> calls_;
  bool indexed_ = false;
  std::vector<scope> scopes_;
  std::vector<std::vector<scope_range>> levels_;  // By depth of inlining.
};

}  // namespace opcore::detail
