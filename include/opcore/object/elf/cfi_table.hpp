#pragma once

#include <dwarf.h>

#include <boost/core/noncopyable.hpp>
#include <map>
#include <opcore/base/byte_cursor.hpp>
#include <opcore/object/address_range.hpp>
#include <optional>

namespace opcore::detail {

/// The entries of one `.eh_frame` or `.debug_frame` section, by address. It is built from the
/// entries themselves, so `.eh_frame_hdr` is neither needed nor trusted.
class cfi_table : boost::noncopyable {
 public:
  /// What many functions share: a CIE.
  struct common_part {
    std::uint64_t code_alignment = 1;
    std::int64_t data_alignment = 1;
    std::uint64_t return_column = 0;
    std::uint8_t pointer_encoding = DW_EH_PE_absptr;
    bool has_augmentation = false;
    bool signal_frame = false;
    bytes instructions;
  };

  /// One function: an FDE.
  struct entry : address_range {
    const common_part* common = nullptr;
    bytes instructions;
  };

  enum class flavour { eh_frame, debug_frame };

  cfi_table(std::string content, elf_address loaded_at, flavour kind, bool is_64_bit)
      : content_{std::move(content)}, loaded_at_{loaded_at}, kind_{kind}, is_64_bit_{is_64_bit} {
    try {
      for (byte_cursor in{content_}; !in.at_end();) {
        const header next = read_header(in);
        if (next.body.empty() && kind_ == flavour::eh_frame && in.remaining() < 8) break;
        if (!next.is_common && !next.body.empty()) add_entry(next);
      }
    } catch (const malformed&) {
      // The entries before the damage are still right.
    }
    sort_by_start(entries_);
  }

  [[nodiscard]] const std::vector<entry>& entries() const { return entries_; }
  [[nodiscard]] const entry* find(elf_address at) const { return covering(entries_, at); }

  /// Reads a pointer in one of the `DW_EH_PE` encodings, from a cursor into this section.
  std::uint64_t read_pointer(byte_cursor& in, std::uint8_t encoding) const {
    const auto here =
        loaded_at_.value + static_cast<std::uint64_t>(in.rest().data() - content_.data());
    const std::uint64_t value =
        read_value(in, encoding) + ((encoding & 0x70U) == DW_EH_PE_pcrel ? here : 0);
    return is_64_bit_ ? value : value & 0xffffffffU;
  }

 private:
  struct header {
    bool is_common = false;
    std::uint64_t common_at = 0;
    bytes body;
  };

  std::uint64_t read_value(byte_cursor& in, std::uint8_t encoding) const {
    switch (encoding & 0x0fU) {
      case DW_EH_PE_absptr: return is_64_bit_ ? in.u64() : in.u32();
      case DW_EH_PE_uleb128: return in.varint();
      case DW_EH_PE_udata2: return in.u16();
      case DW_EH_PE_udata4: return in.u32();
      case DW_EH_PE_sleb128: return static_cast<std::uint64_t>(in.signed_varint());
      case DW_EH_PE_sdata2: return static_cast<std::uint64_t>(in.read<std::int16_t>());
      case DW_EH_PE_sdata4: return static_cast<std::uint64_t>(in.read<std::int32_t>());
      case DW_EH_PE_udata8:
      case DW_EH_PE_sdata8: return in.u64();
      default: throw malformed{"an unknown pointer encoding"};
    }
  }

  header read_header(byte_cursor& in) const {
    std::uint64_t length = in.u32();
    const bool is_long = length == 0xffffffffU;
    if (is_long) length = in.u64();
    if (length == 0) return {};
    const std::size_t id_at = in.position();
    byte_cursor body{in.take(length)};
    const std::uint64_t id = is_long && kind_ == flavour::debug_frame ? body.u64() : body.u32();
    if (kind_ == flavour::eh_frame) return {id == 0, id_at - id, body.rest()};
    return {id == 0xffffffffU || id == ~std::uint64_t{0}, id, body.rest()};
  }

  const common_part& common_at(std::uint64_t offset) {
    if (const auto known = commons_.find(offset); known != commons_.end()) return known->second;
    const header found = read_header(byte_cursor{content_}.seek(offset));
    if (!found.is_common) throw malformed{"an FDE without a CIE"};
    byte_cursor in{found.body};
    const unsigned version = in.u8();
    const std::string_view augmentation = in.c_string();
    if (version >= 4) in.skip(2);
    common_part common;
    common.code_alignment = in.varint();
    common.data_alignment = in.signed_varint();
    common.return_column = version == 1 ? in.u8() : in.varint();
    common.has_augmentation = augmentation.starts_with('z');
    byte_cursor data{common.has_augmentation ? in.counted() : bytes{}};
    for (const char letter : augmentation) {
      if (letter == 'R') common.pointer_encoding = data.u8();
      if (letter == 'L') data.skip(1);
      if (letter == 'P') read_value(data, data.u8());
      if (letter == 'S') common.signal_frame = true;
    }
    common.instructions = in.rest();
    return commons_[offset] = common;
  }

  void add_entry(const header& found) try {
    const common_part& common = common_at(found.common_at);
    byte_cursor in{found.body};
    const elf_address start{read_pointer(in, common.pointer_encoding)};
    const elf_address end = start + read_value(in, common.pointer_encoding);
    if (common.has_augmentation) in.counted();
    // Linkers leave the entries of discarded functions at address 0.
    if (start.value != 0 && start < end) entries_.push_back({{start, end}, &common, in.rest()});
  } catch (const malformed&) {
    // One entry that we cannot read does not spoil its neighbours.
  }

  std::string content_;
  elf_address loaded_at_;
  flavour kind_;
  bool is_64_bit_;
  std::map<std::uint64_t, common_part> commons_;
  std::vector<entry> entries_;
};

}  // namespace opcore::detail
