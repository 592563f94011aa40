#pragma once

#include <opcore/object/dwarf/entry.hpp>
#include <opcore/object/dwarf/line_program.hpp>
#include <opcore/object/dwarf/split_addresses.hpp>

namespace opcore::detail {

/// What it takes to read the addresses of a unit in a DWARF package.
struct packaged_unit {
  bytes entries;  ///< Its part of `.debug_info.dwo`.
  split_addresses tables;

  /// None if they are damaged.
  [[nodiscard]] std::vector<address_range> ranges_of(Dwarf_Die entry) const try {
    Dwarf_Attribute found;
    if (dwarf_attr(&entry, DW_AT_ranges, &found) != nullptr) {
      const std::uint64_t list = raw_value(found);
      return tables.list_at(found.form == DW_FORM_rnglistx ? tables.list_offset(list) : list);
    }
    if (dwarf_attr(&entry, DW_AT_low_pc, &found) == nullptr) return {};
    const elf_address start = tables.address(raw_value(found));
    return {{start, start + entry_number(entry, DW_AT_high_pc).value_or(0)}};
  } catch (const malformed&) {
    return {};
  }

 private:
  /// An index or an offset, which libdw would look up in tables that it lacks.
  [[nodiscard]] std::uint64_t raw_value(const Dwarf_Attribute& attribute) const {
    byte_cursor in{entries};
    in.seek(
        static_cast<std::uint64_t>(reinterpret_cast<const char*>(attribute.valp) - entries.data()));
    switch (attribute.form) {
      case DW_FORM_addrx:
      case DW_FORM_GNU_addr_index:
      case DW_FORM_rnglistx: return in.varint();
      case DW_FORM_addrx1: return in.u8();
      case DW_FORM_addrx2: return in.u16();
      case DW_FORM_addrx4: return in.u32();
      case DW_FORM_sec_offset: return tables.offset_size == 8 ? in.u64() : in.u32();
      default: throw malformed{"an address in a split unit has a bad form"};
    }
  }
};

/// Visits the ranges of an entry that lie in code. The others belong to discarded functions.
template <class Visit>
void for_each_range(Dwarf_Die& entry, const line_program::code_test& is_code, Visit visit,
                    const packaged_unit* packaged = nullptr) {
  const auto offer = [&](address_range range) {
    if (range.start < range.end && is_code(range.start)) visit(range);
  };
  if (packaged != nullptr) {
    std::ranges::for_each(packaged->ranges_of(entry), offer);
    return;
  }
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;)
    offer({{start}, {end}});
}

}  // namespace opcore::detail
