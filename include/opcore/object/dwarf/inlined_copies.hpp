#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <opcore/object/dwarf/index.hpp>

namespace opcore::detail {

/// The code that a compiler put in place of one call.
struct inlined_copy {
  std::optional<elf_address> entry;  ///< Nothing if no instruction stands for the call.
  std::vector<address_range> ranges;

  [[nodiscard]] bool contains(elf_address at) const {
    return std::ranges::any_of(ranges,
                               [&](const address_range& each) { return each.contains(at); });
  }
};

/// Finds where functions were inlined, in all units of an image's debug information.
class inlined_copies : boost::noncopyable {
 public:
  /// A function of the source. Each unit that uses it describes it again.
  struct function {
    Dwarf_Die description{};
    std::string_view name{};
    std::string_view linkage_name{};  ///< C has none, and gcc gives none to local functions.
    bool is_member = false;
    bool is_external = false;
    bool has_own_code = false;
    /// gcc says so even where no instruction is left of a copy, and for a clone as well.
    bool is_marked_inlined = false;
    std::vector<Dwarf_Die> copies{};
  };

  explicit inlined_copies(binary& code) {
    if (code.dwarf_file() == nullptr) return;
    index_.emplace(std::make_unique<dwarf_file>(*code.dwarf_file()), code.search());
    is_whole_ = index_->for_each_unit([&](Dwarf_Die root) {
      const std::string_view producer = entry_text(root, DW_AT_producer);
      has_lto_ = has_lto_ || producer.starts_with("GNU GIMPLE") ||
                 producer.find(" -flto") != std::string_view::npos;
      read(root, 0);
    });
    has_undescribed_code_ = std::ranges::any_of(code.symbols().entries(), [&](const auto& each) {
      return each.is_function && each.has_size() && !is_from_toolchain(each.name) &&
             !index_->describes(each.start);
    });
  }

  [[nodiscard]] const std::deque<function>& functions() const { return functions_; }

  /// The functions whose own code starts there: none if it is not described, and several if the
  /// linker has folded equal ones.
  [[nodiscard]] std::vector<const function*> functions_at(elf_address start) const {
    std::vector<const function*> found;
    for (auto [next, end] = by_start_.equal_range(start); next != end; ++next)
      found.push_back(next->second);
    return found;
  }

  /// Null if no unit describes a function of that linkage name.
  [[nodiscard]] const function* function_called(std::string_view symbol) const {
    const auto found = by_name_.find({symbol, 0});
    return found != by_name_.end() ? found->second : nullptr;
  }

  /// Whether any copy of the function would be among its `copies`.
  [[nodiscard]] bool knows_all_copies(const function& of) const {
    if (!is_whole_ || (has_undescribed_code_ && (has_lto_ || is_in_header(of)))) return false;
    const auto [first, last] = vaguely_named_.equal_range(of.name);
    return std::none_of(first, last, [&](const auto& each) {
      return each.second != &of && !each.second->copies.empty();
    });
  }

  [[nodiscard]] inlined_copy describe(Dwarf_Die copy) const {
    inlined_copy found;
    for_each_range(copy, index_->is_code(),
                   [&](address_range range) { found.ranges.push_back(range); });
    if (found.ranges.empty() || is_split_off_part(copy)) return found;
    // The entry is an address or an offset from the first range, and by default that range's start.
    found.entry = found.ranges.front().start;
    Dwarf_Attribute stated;
    if (Dwarf_Addr at = 0; dwarf_formaddr(dwarf_attr(&copy, DW_AT_entry_pc, &stated), &at) == 0) {
      found.entry = elf_address{at};
    } else {
      found.entry = *found.entry + entry_number(copy, DW_AT_entry_pc).value_or(0);
    }
    return found;
  }

 private:
  /// Start-up code, thunks and the compiler's runtime have nothing of the program inlined in them.
  static bool is_from_toolchain(std::string_view name) {
    constexpr std::array<std::string_view, 4> static_part_of_libc{"atexit", "at_quick_exit",
                                                                  "pthread_atfork", "call_weak_fn"};
    const bool is_mangled = name.starts_with("_Z") || name.starts_with("_R");
    return (name.starts_with('_') && !is_mangled) || name.starts_with("_ZT") ||
           std::ranges::count(static_part_of_libc, name) != 0;
  }

  /// gcc may split a function and inline the rest again, as a call from the function's own name.
  static bool is_split_off_part(Dwarf_Die& copy) {
    int line = 0;
    int column = 0;
    dwarf_decl_line(&copy, &line);
    dwarf_decl_column(&copy, &column);
    return line != 0 && entry_number(copy, DW_AT_call_line) == static_cast<std::uint64_t>(line) &&
           entry_number(copy, DW_AT_call_column).value_or(0) == static_cast<std::uint64_t>(column);
  }

  /// Whether other units may see its body. libdw's own lookup fails for DWARF 5's file 0.
  static bool is_in_header(const function& of) {
    Dwarf_Die entry = of.description;
    Dwarf_Attribute file;
    const auto number = number_in(dwarf_attr_integrate(&entry, DW_AT_decl_file, &file));
    Dwarf_Die root;
    Dwarf_Files* files = number ? files_of_unit(file, root) : nullptr;
    const char* path = files != nullptr ? dwarf_filesrc(files, *number, nullptr, nullptr) : nullptr;
    return path == nullptr || base_name(path) != base_name(entry_text(root, DW_AT_name));
  }

  static Dwarf_Die origin_of(Dwarf_Die entry) {
    constexpr int longest_chain = 8;
    Dwarf_Attribute link;
    for (int i = 0;
         i < longest_chain && dwarf_attr(&entry, DW_AT_abstract_origin, &link) != nullptr; ++i)
      dwarf_formref_die(&link, &entry);
    return entry;
  }

  function& function_of(Dwarf_Die& entry) {
    Dwarf_Die origin = origin_of(entry);
    function*& known = by_description_[origin.addr];
    if (known == nullptr) known = &find_or_add(origin);
    return *known;
  }

  /// Units mean the same function if it has the same linkage name, or else the same name and line.
  function& find_or_add(Dwarf_Die& origin) {
    function made{.description = origin,
                  .name = entry_text(origin, DW_AT_name),
                  .linkage_name = linkage_name_of(origin),
                  .is_member = dwarf_hasattr(&origin, DW_AT_specification) != 0 ||
                               dwarf_hasattr(&origin, DW_AT_object_pointer) != 0,
                  .is_external = dwarf_hasattr_integrate(&origin, DW_AT_external) != 0};
    int line = 0;
    if (made.linkage_name.empty()) dwarf_decl_line(&origin, &line);
    // The instances of a template for the local types of two units look alike.
    const bool is_plain = made.linkage_name.empty() && !made.is_member &&
                          made.name.find('<') == std::string_view::npos;
    function* unshared = nullptr;
    function*& known = !made.linkage_name.empty() ? by_name_[{made.linkage_name, 0}]
                       : is_plain && line != 0    ? by_name_[{made.name, line}]
                                                  : unshared;
    if (known != nullptr) return *known;
    known = &functions_.emplace_back(std::move(made));
    if (is_plain && (known->is_external || line == 0)) vaguely_named_.emplace(known->name, known);
    return *known;
  }

  void add_definition(Dwarf_Die& entry) {
    for_each_range(entry, index_->is_code(), [&](address_range range) {
      function& defined = function_of(entry);
      defined.has_own_code = true;
      by_start_.emplace(range.start, &defined);
    });
    const auto inlining = entry_number(entry, DW_AT_inline).value_or(DW_INL_not_inlined);
    if (inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined)
      function_of(entry).is_marked_inlined = true;
  }

  void read(Dwarf_Die& parent, int depth) {
    constexpr int deepest = 1024;
    if (depth == deepest) return;
    for_each_child(parent, [&](Dwarf_Die& entry) {
      const int tag = dwarf_tag(&entry);
      if (tag == DW_TAG_subprogram && dwarf_hasattr(&entry, DW_AT_declaration) != 0) return;
      if (tag == DW_TAG_subprogram) add_definition(entry);
      if (tag == DW_TAG_inlined_subroutine) function_of(entry).copies.push_back(entry);
      read(entry, depth + 1);
    });
  }

  std::optional<dwarf_index> index_;
  bool is_whole_ = false;
  bool has_lto_ = false;
  bool has_undescribed_code_ = false;
  std::deque<function> functions_;
  boost::unordered_flat_map<const void*, function*> by_description_;
  std::map<std::pair<std::string_view, int>, function*> by_name_;
  std::multimap<elf_address, const function*> by_start_;
  /// Those that may be another description of any function of their name.
  std::multimap<std::string_view, const function*> vaguely_named_;
};

}  // namespace opcore::detail
