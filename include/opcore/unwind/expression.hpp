#pragma once

#include <boost/container/small_vector.hpp>
#include <opcore/unwind/machine_state.hpp>

namespace opcore::detail {

/// Evaluates the DWARF expressions that unwind rules may hold (DWARF 5, section 2.5).
class expression {
 public:
  /// Nothing if it needs a register or memory that is not known, or is malformed.
  static std::optional<std::uint64_t> evaluate(bytes code, const register_set& registers,
                                               const stack_memory& memory,
                                               std::optional<std::uint64_t> initial = {}) try {
    constexpr int most_steps = 1000;  // Branches can loop.
    expression machine{code, registers, memory};
    if (initial) machine.stack_.push_back(*initial);
    for (int steps = 0; !machine.in_.at_end(); ++steps)
      if (steps == most_steps || !machine.step(machine.in_.u8())) return std::nullopt;
    return machine.pop();
  } catch (const malformed&) {
    return std::nullopt;
  }

 private:
  using word = std::uint64_t;

  expression(bytes code, const register_set& registers, const stack_memory& memory)
      : in_{code}, registers_{registers}, memory_{memory} {}

  word pop() {
    const word value = peek(0);
    stack_.pop_back();
    return value;
  }

  word& peek(std::size_t depth) {
    if (depth >= stack_.size()) throw malformed{"an expression's stack is empty"};
    return stack_[stack_.size() - 1 - depth];
  }

  bool push(std::optional<word> value) {
    if (value) stack_.push_back(*value);
    return value.has_value();
  }

  template <class T>
  bool push_constant() {
    return push(static_cast<word>(in_.read<T>()));
  }

  bool push_register(word number) {
    const auto offset = static_cast<word>(in_.signed_varint());
    const auto base = registers_.get(number);
    return base && push(*base + offset);
  }

  bool dereference(unsigned size) {
    const auto value = memory_.read(pop());
    return value && push(size < 8 ? *value & ((word{1} << 8 * size) - 1) : *value);
  }

  bool branch(bool taken) {
    const auto distance = static_cast<word>(in_.read<std::int16_t>());
    if (taken) in_.seek(in_.position() + distance);
    return true;
  }

  bool step(unsigned op) {
    if (op >= DW_OP_lit0 && op <= DW_OP_lit31) return push(op - DW_OP_lit0);
    if (op >= DW_OP_breg0 && op <= DW_OP_breg31) return push_register(op - DW_OP_breg0);
    switch (op) {
      case DW_OP_nop: return true;
      case DW_OP_const1u: return push_constant<std::uint8_t>();
      case DW_OP_const1s: return push_constant<std::int8_t>();
      case DW_OP_const2u: return push_constant<std::uint16_t>();
      case DW_OP_const2s: return push_constant<std::int16_t>();
      case DW_OP_const4u: return push_constant<std::uint32_t>();
      case DW_OP_const4s: return push_constant<std::int32_t>();
      case DW_OP_const8u:
      case DW_OP_const8s: return push_constant<word>();
      case DW_OP_constu: return push(in_.varint());
      case DW_OP_consts: return push(static_cast<word>(in_.signed_varint()));
      case DW_OP_bregx: return push_register(in_.varint());
      case DW_OP_deref: return dereference(8);
      case DW_OP_deref_size: return dereference(in_.u8());
      case DW_OP_dup: return push(peek(0));
      case DW_OP_over: return push(peek(1));
      case DW_OP_pick: return push(peek(in_.u8()));
      case DW_OP_drop: pop(); return true;
      case DW_OP_swap: std::swap(peek(0), peek(1)); return true;
      case DW_OP_rot:
        std::swap(peek(0), peek(1));
        std::swap(peek(1), peek(2));
        return true;
      case DW_OP_neg: return push(-pop());
      case DW_OP_not: return push(~pop());
      case DW_OP_abs: return push(static_cast<std::int64_t>(peek(0)) < 0 ? -pop() : pop());
      case DW_OP_plus_uconst: return push(pop() + in_.varint());
      case DW_OP_skip: return branch(true);
      case DW_OP_bra: return branch(pop() != 0);
      default: {
        const word right = pop();
        return push(combine(op, pop(), right));
      }
    }
  }

  static std::optional<word> combine(unsigned op, word a, word b) {
    const auto signed_a = static_cast<std::int64_t>(a);
    const auto signed_b = static_cast<std::int64_t>(b);
    switch (op) {
      case DW_OP_and: return a & b;
      case DW_OP_or: return a | b;
      case DW_OP_xor: return a ^ b;
      case DW_OP_plus: return a + b;
      case DW_OP_minus: return a - b;
      case DW_OP_mul: return a * b;
      case DW_OP_div:
        if (b == 0) return std::nullopt;
        return signed_b == -1 ? -a : static_cast<word>(signed_a / signed_b);
      case DW_OP_mod: return b == 0 ? std::nullopt : std::optional{a % b};
      case DW_OP_shl: return b < 64 ? a << b : 0;
      case DW_OP_shr: return b < 64 ? a >> b : 0;
      case DW_OP_shra: return static_cast<word>(signed_a >> std::min<word>(b, 63));
      case DW_OP_eq: return a == b;
      case DW_OP_ne: return a != b;
      case DW_OP_lt: return signed_a < signed_b;
      case DW_OP_le: return signed_a <= signed_b;
      case DW_OP_gt: return signed_a > signed_b;
      case DW_OP_ge: return signed_a >= signed_b;
      default: return std::nullopt;
    }
  }

  byte_cursor in_;
  const register_set& registers_;
  const stack_memory& memory_;
  boost::container::small_vector<word, 8> stack_;
};

}  // namespace opcore::detail
