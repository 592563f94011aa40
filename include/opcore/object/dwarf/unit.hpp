#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <opcore/object/dwarf/name.hpp>
#include <opcore/object/dwarf/split_units.hpp>
#include <optional>

namespace opcore::detail {

/// One level of source code behind an address. Its text lasts as long as its unit.
struct dwarf_location {
  std::string_view function;  ///< Possibly mangled; empty for the function that was not inlined.
  std::string_view file;
  std::uint32_t line = 0;
  std::uint32_t function_line = 0;
  std::string_view declaration{};  ///< As in `source_location`.
};

/// The lines and inlined calls of one compilation unit, indexed by address. libdw's own lookups
/// scan, and miss what clang, LTO and Rust emit.
class dwarf_unit {
 public:
  dwarf_unit(Dwarf_Die root, bytes line_section, line_program::code_test is_code,
             split_units& split, dwarf_tree& tree)
      : root_{root}, is_code_{std::move(is_code)}, split_{split}, tree_{tree} {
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
    chain.push_back(row != nullptr ? dwarf_location{{}, path_of(files_, row->file), row->line}
                                   : dwarf_location{});
    if (with_inlines) {
      for (std::size_t i = innermost_scope(at); i != none && scopes_[i].parent != none;
           i = scopes_[i].parent) {
        const dwarf_location& call = call_of(i);
        chain.back().function = call.function;
        chain.back().function_line = call.function_line;
        chain.back().declaration = call.declaration;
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

  struct place {
    std::string_view file;
    std::uint32_t line = 0;
    std::uint32_t column = 0;
  };
  struct inlined_function {
    std::string name;
    std::string declaration;
    std::uint32_t line = 0;
  };

  static std::uint32_t small_number(Dwarf_Die entry, unsigned name) {
    return static_cast<std::uint32_t>(inherited_number(entry, name).value_or(0));
  }

  /// The inlined function of a scope, with the file and line of its call.
  const dwarf_location& call_of(std::size_t scope) {
    return memoized(calls_, scope, [&] {
      const inlined_function& called = function_of(scopes_[scope].entry);
      const place site = call_site_of(scopes_[scope].entry);
      return dwarf_location{called.name, site.file, site.line, called.line, called.declaration};
    });
  }

  place call_site_of(Dwarf_Die call) {
    const auto file = entry_number(call, DW_AT_call_file);
    return {file ? path_of(files_, *file) : std::string_view{},
            small_number(call, DW_AT_call_line)};
  }

  const inlined_function& function_of(Dwarf_Die call) {
    Dwarf_Die origin = declaration_of(call);
    const auto [known, is_new] = functions_.try_emplace(origin.addr);
    inlined_function& made = known->second;
    if (!is_new) return made;
    const std::string_view linkage_name = linkage_name_of(call);
    const std::string_view bare_name = entry_text(call, DW_AT_name);
    const auto closure = tree_.closure_of(origin);
    place start = declared_at(call);
    if (start.line == 0 && closure) start = declared_at(*closure);
    if (start.line == 0) start = first_line_of(origin);
    made.line = start.line;
    made.name = !linkage_name.empty() ? std::string{linkage_name}
                : bare_name.empty()   ? "[inlined]"
                                      : dwarf_name::of(origin, tree_);

    // Rust calls its closures and coroutines `{closure#0}` and the like.
    const bool is_nameless = closure || bare_name.empty() || bare_name.starts_with('{');
    const bool is_unclear = linkage_name.empty() && tree_.is_unclear(origin);
    if (start.line != 0 && (is_nameless || is_unclear)) {
      made.name += fmt::format(" at {}:{}", base_name(start.file), start.line);
      if (linkage_name.empty() && start.column != 0) made.name += fmt::format(":{}", start.column);
    }
    if (!linkage_name.empty() && inherited_flag(call, DW_AT_external)) return made;
    // Each unit has entries of its own for a header's functions, so the place stands for the entry.
    made.declaration =
        fmt::format("{}:{}:{}", std::filesystem::path{start.file}.lexically_normal().string(),
                    start.line, start.column);
    // gcc spells all lambdas of a function alike in the arguments of a template.
    if (start.line == 0 || made.name.find("<lambda") != std::string::npos)
      made.declaration += fmt::format(":{}:{}", dwarf_dieoffset(&root_), dwarf_dieoffset(&origin));
    return made;
  }

  place declared_at(Dwarf_Die entry) {
    place found{{}, small_number(entry, DW_AT_decl_line), small_number(entry, DW_AT_decl_column)};
    Dwarf_Attribute attribute;
    const auto file = number_in(dwarf_attr_integrate(&entry, DW_AT_decl_file, &attribute));
    if (!file) return found;
    // With LTO or dwz the declaration is in another unit, which numbers its files differently.
    Dwarf_Die unit;
    found.file =
        path_of(attribute.cu == top_.root.cu ? files_ : files_of_unit(attribute, unit), *file);
    return found;
  }

  /// Where LLVM emits only line tables, a function has no declaration. Its lowest line stands in.
  place first_line_of(Dwarf_Die origin) {
    if (!first_lines_) {
      auto& firsts = first_lines_.emplace();
      std::vector<place*> by_scope;
      by_scope.reserve(scopes_.size());
      for (const scope& each : scopes_)
        by_scope.push_back(&firsts[declaration_of(each.entry).addr]);
      const auto note = [&](std::size_t owner, const place& seen) {
        if (owner == none || seen.line == 0) return;
        if (place& first = *by_scope[owner]; first.line == 0 || seen.line < first.line)
          first = seen;
      };
      for (const scope& each : scopes_) note(each.parent, call_site_of(each.entry));
      for (const line_program::row& each : rows_)
        note(innermost_scope(each.start), {path_of(files_, each.file), each.line});
    }
    return (*first_lines_)[origin.addr];
  }

  std::string_view path_of(Dwarf_Files* files, std::uint64_t file) {
    const auto [known, is_new] = paths_.try_emplace({files, file});
    if (!is_new) return known->second;
    const char* name = files != nullptr ? dwarf_filesrc(files, file, nullptr, nullptr) : nullptr;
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
    top_ = split_.entries_of(root_);
    add_children(top_.root, none, 0, 0);
    for (auto& level : levels_) sort_by_start(level);
  }

  void add_children(Dwarf_Die& parent, std::size_t owner, std::size_t level, std::size_t nesting) {
    constexpr std::size_t deepest_nesting = 1024;
    if (nesting == deepest_nesting) return;
    for_each_child(parent, [&](Dwarf_Die& child) {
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
    });
  }

  void add_scope(Dwarf_Die& entry, std::size_t parent, std::size_t level, std::size_t nesting) {
    std::size_t added = none;
    const auto add = [&](address_range range) {
      if (added == none) {
        added = scopes_.size();
        scopes_.push_back({entry, parent});
        levels_.resize(std::max(levels_.size(), level + 1));
      }
      levels_[level].push_back({range, added});
    };
    for_each_range(entry, is_code_, add, top_.packaged);
    if (added != none || parent == none) add_children(entry, added, level + 1, nesting + 1);
  }

  Dwarf_Die root_;
  line_program::code_test is_code_;
  split_units& split_;
  dwarf_tree& tree_;
  unit_entries top_;
  std::vector<line_program::row> rows_;
  Dwarf_Files* files_ = nullptr;
  std::string_view directory_;
  std::map<std::pair<Dwarf_Files*, std::uint64_t>, std::string> paths_;
  std::map<const void*, inlined_function> functions_;        // By the address of the declaration.
  std::optional<std::map<const void*, place>> first_lines_;  // Likewise.
  std::map<std::size_t, dwarf_location> calls_;
  bool indexed_ = false;
  std::vector<scope> scopes_;
  std::vector<std::vector<scope_range>> levels_;  // By depth of inlining.
};

}  // namespace opcore::detail
