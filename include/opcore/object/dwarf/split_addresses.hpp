#pragma once

#include <dwarf.h>

#include <opcore/base/byte_cursor.hpp>
#include <opcore/object/address_range.hpp>

namespace opcore::detail {

/// The addresses and range lists of a unit in a DWARF package. They depend on its skeleton, which
/// libdw 0.188 connects only to a `.dwo` file. All members throw `malformed`.
struct split_addresses {
  unsigned version = 5;
  unsigned address_size = 8;
  unsigned offset_size = 4;
  elf_address base{};  ///< The skeleton's lowest address.
  bytes addresses{};   ///< `.debug_addr`, from the unit's base on.
  /// The unit's part of `.debug_rnglists.dwo`; before DWARF 5, `.debug_ranges` from its base on.
  bytes lists{};

  [[nodiscard]] elf_address address(std::uint64_t index) const {
    byte_cursor in{addresses};
    in.take(index, address_size);
    return {number(in, address_size)};
  }

  /// The offset of the list that `DW_FORM_rnglistx` means.
  [[nodiscard]] std::uint64_t list_offset(std::uint64_t index) const {
    const std::uint64_t header_size = offset_size == 8 ? 20 : 12;
    byte_cursor in{lists};
    in.seek(header_size).take(index, offset_size);
    return header_size + number(in, offset_size);
  }

  [[nodiscard]] std::vector<address_range> list_at(std::uint64_t offset) const {
    constexpr std::size_t most_entries = 65536;
    std::vector<address_range> ranges;
    byte_cursor in{lists};
    in.seek(offset);
    elf_address from = base;
    for (std::size_t i = 0; i < most_entries; ++i)
      if (!(version >= 5 ? read_entry(in, from, ranges) : read_pair(in, from, ranges)))
        return ranges;
    throw malformed{"a range list has more than 65536 entries"};
  }

 private:
  static std::uint64_t number(byte_cursor& in, unsigned size) {
    return size == 8 ? in.u64() : in.u32();
  }

  /// DWARF 4, section 2.17.3. False at the end of the list.
  bool read_pair(byte_cursor& in, elf_address& from, std::vector<address_range>& ranges) const {
    const std::uint64_t start = number(in, address_size);
    const std::uint64_t end = number(in, address_size);
    if (start == 0 && end == 0) return false;
    if (start == (address_size == 8 ? UINT64_MAX : UINT32_MAX)) {
      from = {end};
    } else {
      ranges.push_back({from + start, from + end});
    }
    return true;
  }

  /// DWARF 5, section 2.17.3. A split unit has no relocations, so no entry holds an address itself.
  bool read_entry(byte_cursor& in, elf_address& from, std::vector<address_range>& ranges) const {
    switch (in.u8()) {
      case DW_RLE_end_of_list: return false;
      case DW_RLE_base_addressx: from = address(in.varint()); break;
      case DW_RLE_offset_pair: ranges.push_back({from + in.varint(), from + in.varint()}); break;
      case DW_RLE_startx_endx:
        ranges.push_back({address(in.varint()), address(in.varint())});
        break;
      case DW_RLE_startx_length: {
        const elf_address start = address(in.varint());
        ranges.push_back({start, start + in.varint()});
        break;
      }
      default: throw malformed{"a bad range list"};
    }
    return true;
  }
};

}  // namespace opcore::detail
