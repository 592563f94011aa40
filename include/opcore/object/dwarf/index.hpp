#pragma once

#include <opcore/object/binary.hpp>
#include <opcore/object/dwarf/file.hpp>
#include <opcore/object/dwarf/unit.hpp>

namespace opcore::detail {

/// Finds the source behind an image's addresses. A unit is read when an address first falls in it.
class dwarf_index {
 public:
  /// A DWARF package is read only if `code`, whose DWARF `opened` is, is given.
  dwarf_index(std::unique_ptr<dwarf_file> opened, file_search& search, binary* code = nullptr)
      : source_{opened->owner()}, dwarf_{std::move(opened)}, split_{code, *dwarf_} {
    if (dwarf_->get() == nullptr) return;
    attach_shared_file(search);
    Dwarf_Die root;
    Dwarf_Half version = 0;
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(dwarf_->get(), unit, &unit, &version, nullptr, &root, nullptr) == 0;) {
      const auto add = [&](address_range range) { ranges_.push_back({range, units_.size()}); };
      for_each_range(root, is_code_, add);
      // In DWARF 2 a unit cannot state its addresses if they have gaps.
      if (version == 2 && dwarf_hasattr(&root, DW_AT_low_pc) == 0 &&
          dwarf_hasattr(&root, DW_AT_ranges) == 0)
        for_each_child(root, [&](Dwarf_Die& child) {
          if (dwarf_tag(&child) == DW_TAG_subprogram) for_each_range(child, is_code_, add);
        });
      units_.emplace_back(root, nullptr);
    }
    sort_by_start(ranges_);
    // Units overlap where the linker folded equal functions, or where one spans another's code.
    elf_address reach{};
    for (unit_range& each : ranges_) each.reach = reach = std::max(reach, each.end);
  }

  std::vector<dwarf_location> locate(elf_address at, bool with_inlines) {
    for (auto next = first_after(ranges_, at); next != ranges_.begin() && at < next[-1].reach;) {
      if (!(--next)->contains(at)) continue;
      auto& [root, unit] = units_[next->unit];
      if (!unit)
        unit = std::make_unique<dwarf_unit>(root, dwarf_->section("line"), is_code_, split_, tree_);
      if (auto chain = unit->locate(at, with_inlines && names_are_safe_); !chain.empty())
        return chain;
    }
    return {};
  }

  /// Whether inlined frames were left out because a `.dwo` or `.dwp` file was not found.
  [[nodiscard]] bool lacks_split_units() const { return split_.were_missed(); }

  /// Whether `at` is in the code of any unit.
  [[nodiscard]] bool describes(elf_address at) const {
    const auto next = first_after(ranges_, at);
    return next != ranges_.begin() && at < next[-1].reach;
  }

  /// Visits the root of each unit's entries. False if some are in a file that is missing.
  template <class Visit>
  bool for_each_unit(Visit visit) {
    if (!names_are_safe_) return false;
    bool is_whole = true;
    for (const auto& [root, unit] : units_) {
      const std::optional<Dwarf_Die> tree = tree_of(root);
      if (tree) visit(*tree);
      is_whole = is_whole && tree;
    }
    return is_whole;
  }

  [[nodiscard]] const line_program::code_test& is_code() const { return is_code_; }

 private:
  struct unit_range : address_range {
    std::size_t unit = 0;
    elf_address reach{};  ///< The highest end of this and all earlier ranges.
  };

  /// Left to itself, libdw takes whatever file is at dwz's path without checking it.
  void attach_shared_file(file_search& search) {
    if (source_.find_section(".gnu_debugaltlink") == nullptr) return;
    shared_source_ = search.find_shared_debug_file(source_);
    if (shared_source_) shared_ = std::make_unique<dwarf_file>(*shared_source_);
    names_are_safe_ = shared_ && shared_->get() != nullptr;
    if (names_are_safe_) dwarf_setalt(dwarf_->get(), shared_->get());
  }

  const elf_file& source_;
  line_program::code_test is_code_ = [this](elf_address at) {
    return source_.code_section_at(at) != nullptr;
  };
  std::unique_ptr<elf_file> shared_source_;
  std::unique_ptr<dwarf_file> shared_;
  bool names_are_safe_ = true;
  std::unique_ptr<dwarf_file> dwarf_;
  split_units split_;
  dwarf_tree tree_;
  std::vector<std::pair<Dwarf_Die, std::unique_ptr<dwarf_unit>>> units_;
  std::vector<unit_range> ranges_;
};

}  // namespace opcore::detail
