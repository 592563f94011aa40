#pragma once

#include <dwarf.h>

#include <functional>
#include <opcore/base/byte_cursor.hpp>
#include <opcore/object/address_range.hpp>

namespace opcore::detail {

/// The rows of one unit's DWARF line table (DWARF 5, section 6.2). libdw sorts all sequences into
/// one list, so the rows of a discarded function, left at address 0, mix with those of real code.
class line_program {
 public:
  struct row : address_range {
    std::uint32_t file = 0;
    std::uint32_t line = 0;
  };
  using code_test = std::function<bool(elf_address)>;

  /// `table` starts at the unit's header. Sequences that do not start in code are dropped.
  static std::vector<row> rows_of(bytes table, const code_test& is_code) {
    line_program program{is_code};
    try {
      program.run(table);
    } catch (const malformed&) {
      // The sequences before the damage are still right.
    }
    sort_by_start(program.rows_);
    return std::move(program.rows_);
  }

 private:
  explicit line_program(const code_test& is_code) : is_code_{is_code} {}

  void run(bytes table) {
    byte_cursor outer{table};
    const std::uint32_t short_length = outer.u32();
    const bool is_long = short_length == 0xffffffffU;
    byte_cursor in{outer.take(is_long ? outer.u64() : short_length)};
    const unsigned version = in.u16();
    if (version >= 5) in.skip(2);
    byte_cursor header{in.take(is_long ? in.u64() : in.u32())};
    step_ = header.u8();
    header.skip(version >= 4 ? 2 : 1);
    const auto line_base =
        static_cast<std::uint32_t>((header.u8() ^ 0x80) - 0x80);  // A signed byte.
    line_range_ = header.u8();
    first_special_ = header.u8();
    if (line_range_ == 0 || first_special_ == 0) throw malformed{"a bad line table header"};
    const bytes operand_counts = header.take(first_special_ - 1);
    while (!in.at_end()) {
      const unsigned code = in.u8();
      if (code >= first_special_) {
        advance((code - first_special_) / line_range_);
        state_.line += line_base + (code - first_special_) % line_range_;
        emit();
      } else if (code == 0) {
        run_extended(byte_cursor{in.counted()});
      } else {
        run_standard(code, static_cast<unsigned char>(operand_counts[code - 1]), in);
      }
    }
  }

  void run_standard(unsigned code, unsigned operands, byte_cursor& in) {
    switch (code) {
      case DW_LNS_copy: return emit();
      case DW_LNS_advance_pc: return advance(in.varint());
      case DW_LNS_const_add_pc: return advance((255 - first_special_) / line_range_);
      case DW_LNS_fixed_advance_pc: state_.start = state_.start + in.u16(); return;
      case DW_LNS_advance_line:
        state_.line += static_cast<std::uint32_t>(in.signed_varint());
        return;
      case DW_LNS_set_file: state_.file = static_cast<std::uint32_t>(in.varint()); return;
      default:
        for (; operands > 0; --operands) in.varint();
    }
  }

  void run_extended(byte_cursor in) {
    const unsigned code = in.u8();
    if (code == DW_LNE_set_address) state_.start = {in.remaining() == 8 ? in.u64() : in.u32()};
    if (code != DW_LNE_end_sequence) return;
    emit();
    sequence_.pop_back();
    if (!sequence_.empty() && is_code_(sequence_.front().start))
      rows_.insert(rows_.end(), sequence_.begin(), sequence_.end());
    sequence_.clear();
    state_ = first_state;
  }

  void advance(std::uint64_t instructions) { state_.start = state_.start + instructions * step_; }

  /// Of several rows for one address, the last describes the instruction there.
  void emit() {
    if (!sequence_.empty() && sequence_.back().start >= state_.start) sequence_.pop_back();
    if (!sequence_.empty()) sequence_.back().end = state_.start;
    sequence_.push_back(state_);
  }

  static constexpr row first_state{{{0}, {0}}, 1, 1};
  const code_test& is_code_;
  unsigned step_ = 1;
  unsigned line_range_ = 1;
  unsigned first_special_ = 1;
  row state_ = first_state;
  std::vector<row> sequence_;
  std::vector<row> rows_;
};

}  // namespace opcore::detail
