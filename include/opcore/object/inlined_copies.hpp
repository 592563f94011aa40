#pragma once

#include <opcore/object/binary.hpp>
#include <opcore/object/dwarf_file.hpp>
#include <set>

namespace opcore::detail {

/// Finds the functions whose code the compiler has also copied into callers in the same unit.
class inlined_copies {
 public:
  /// Reads the units that hold the functions at `starts`.
  inlined_copies(binary& code, const std::vector<elf_address>& starts) {
    if (code.dwarf_file() == nullptr) return;
    const dwarf_file dwarf{*code.dwarf_file()};
    Dwarf_Die root;
    for (Dwarf_CU* unit = nullptr;
         dwarf.get() != nullptr &&
         dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;)
      if (std::ranges::any_of(starts,
                              [&](elf_address at) { return dwarf_haspc(&root, at.value) == 1; }))
        read(root, 0);
  }

  [[nodiscard]] bool exist_of(elf_address start) const {
    const auto found = origins_.find(start);
    return found != origins_.end() && inlined_.contains(found->second);
  }

 private:
  static Dwarf_Off origin_of(Dwarf_Die entry) {
    Dwarf_Attribute link;
    for (int i = 0; i < 8 && dwarf_attr(&entry, DW_AT_abstract_origin, &link) != nullptr; ++i)
      dwarf_formref_die(&link, &entry);
    return dwarf_dieoffset(&entry);
  }

  void read(Dwarf_Die& parent, int depth) {
    constexpr int deepest = 256;
    Dwarf_Die entry;
    if (depth == deepest || dwarf_child(&parent, &entry) != 0) return;
    do {
      Dwarf_Addr base = 0;
      Dwarf_Addr start = 0;
      Dwarf_Addr end = 0;
      const int tag = dwarf_tag(&entry);
      if (tag == DW_TAG_inlined_subroutine) inlined_.insert(origin_of(entry));
      if (tag == DW_TAG_subprogram && dwarf_ranges(&entry, 0, &base, &start, &end) > 0)
        origins_[elf_address{start}] = origin_of(entry);
      read(entry, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
  }

  std::map<elf_address, Dwarf_Off> origins_;
  std::set<Dwarf_Off> inlined_;
};

}  // namespace opcore::detail
