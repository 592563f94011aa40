#pragma once

#include <array>
#include <opcore/object/elf/cfi_table.hpp>

namespace opcore::detail {

/// Columns for the integer registers and return address of x86-64 and AArch64.
inline constexpr std::size_t cfi_columns = 33;

/// How to find the value that one register had in the caller. CFA is the caller's stack pointer.
struct register_rule {
  enum class kind : std::uint8_t {
    unchanged,
    undefined,
    saved_at_offset,
    is_offset,
    in_register,
    saved_at_expression,
    is_expression
  };
  kind how = kind::unchanged;
  std::int64_t operand = 0;  ///< An offset from the CFA, or a register.
  bytes expression{};
};

/// The unwind rules in force at one address.
struct cfi_row {
  std::uint64_t cfa_register = cfi_columns;
  std::int64_t cfa_offset = 0;
  bytes cfa_expression{};  ///< If not empty, it replaces the register and offset.
  std::array<register_rule, cfi_columns> registers{};
};

/// Runs the call-frame instructions of a function up to an address (DWARF 5, section 6.4.2).
class cfi_program {
 public:
  /// Throws `malformed`.
  static cfi_row row_at(const cfi_table& table, const cfi_table::entry& function, elf_address at) {
    cfi_program program{table, function, at};
    program.run(function.common->instructions);
    program.initial_ = program.row_;
    program.run(function.instructions);
    return program.row_;
  }

 private:
  using kind = register_rule::kind;

  cfi_program(const cfi_table& table, const cfi_table::entry& function, elf_address target)
      : table_{table}, common_{*function.common}, location_{function.start}, target_{target} {}

  void run(bytes instructions) {
    for (in_ = byte_cursor{instructions}; !in_.at_end() && location_ <= target_;) {
      const unsigned code = in_.u8();
      const unsigned low = code & 0x3fU;
      switch (code & 0xc0U) {
        case DW_CFA_advance_loc: advance(low); break;
        case DW_CFA_offset: set(low, {kind::saved_at_offset, factored(in_.varint())}); break;
        case DW_CFA_restore: restore(low); break;
        default:
          if (!run_location(code) && !run_cfa(code)) run_register(code);
      }
    }
  }

  bool run_location(unsigned code) {
    constexpr std::size_t deepest_nesting = 64;
    // AArch64's signatures are stripped from every address, so their state does not matter.
    constexpr unsigned set_ra_state = 0x2b;
    constexpr unsigned negate_ra_state_with_pc = 0x2c;
    switch (code) {
      case DW_CFA_nop:
      case negate_ra_state_with_pc:
      case DW_CFA_AARCH64_negate_ra_state: break;
      case set_ra_state:
        in_.varint();
        in_.signed_varint();
        break;
      case DW_CFA_GNU_args_size: in_.varint(); break;
      case DW_CFA_set_loc: location_ = {table_.read_pointer(in_, common_.pointer_encoding)}; break;
      case DW_CFA_advance_loc1: advance(in_.u8()); break;
      case DW_CFA_advance_loc2: advance(in_.u16()); break;
      case DW_CFA_advance_loc4: advance(in_.u32()); break;
      case DW_CFA_remember_state:
        if (remembered_.size() == deepest_nesting) throw malformed{"too many remembered states"};
        remembered_.push_back(row_);
        break;
      case DW_CFA_restore_state:
        if (remembered_.empty()) throw malformed{"no remembered state"};
        row_ = remembered_.back();
        remembered_.pop_back();
        break;
      default: return false;
    }
    return true;
  }

  bool run_cfa(unsigned code) {
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register) {
      row_.cfa_register = in_.varint();
      row_.cfa_expression = {};
    }
    switch (code) {
      case DW_CFA_def_cfa_register: break;
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_offset: row_.cfa_offset = static_cast<std::int64_t>(in_.varint()); break;
      case DW_CFA_def_cfa_sf:
      case DW_CFA_def_cfa_offset_sf: row_.cfa_offset = signed_factored(); break;
      case DW_CFA_def_cfa_expression: row_.cfa_expression = in_.counted(); break;
      default: return false;
    }
    return true;
  }

  void run_register(unsigned code) {
    const std::uint64_t column = in_.varint();
    switch (code) {
      case DW_CFA_restore_extended: return restore(column);
      case DW_CFA_undefined: return set(column, {kind::undefined});
      case DW_CFA_same_value: return set(column, {kind::unchanged});
      case DW_CFA_register:
        return set(column, {kind::in_register, static_cast<std::int64_t>(in_.varint())});
      case DW_CFA_offset_extended:
        return set(column, {kind::saved_at_offset, factored(in_.varint())});
      case DW_CFA_offset_extended_sf:
        return set(column, {kind::saved_at_offset, signed_factored()});
      case DW_CFA_GNU_negative_offset_extended:
        return set(column, {kind::saved_at_offset, factored(-in_.varint())});
      case DW_CFA_val_offset: return set(column, {kind::is_offset, factored(in_.varint())});
      case DW_CFA_val_offset_sf: return set(column, {kind::is_offset, signed_factored()});
      case DW_CFA_expression: return set(column, {kind::saved_at_expression, 0, in_.counted()});
      case DW_CFA_val_expression: return set(column, {kind::is_expression, 0, in_.counted()});
      default: throw malformed{"an unknown call-frame instruction"};
    }
  }

  void advance(std::uint64_t steps) { location_ = location_ + steps * common_.code_alignment; }

  [[nodiscard]] std::int64_t factored(std::uint64_t n) const {
    return static_cast<std::int64_t>(n * static_cast<std::uint64_t>(common_.data_alignment));
  }
  std::int64_t signed_factored() {
    return factored(static_cast<std::uint64_t>(in_.signed_varint()));
  }

  // Rules for vector registers are of no use in finding callers.
  void set(std::uint64_t column, const register_rule& rule) {
    if (column < cfi_columns) row_.registers[column] = rule;
  }
  void restore(std::uint64_t column) {
    if (column < cfi_columns) row_.registers[column] = initial_.registers[column];
  }

  const cfi_table& table_;
  const cfi_table::common_part& common_;
  elf_address location_;
  elf_address target_;
  byte_cursor in_;
  cfi_row row_;
  cfi_row initial_;
  std::vector<cfi_row> remembered_;
};

}  // namespace opcore::detail
