#include <Zydis/Zydis.h>

#include <opcore_disasm/instruction_effects.hpp>

namespace opcore::detail {
namespace {

using control = instruction_effect::control;
using kind = instruction_effect::move::kind;
using operands = std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT>;

constexpr unsigned frame_pointer = 6;
constexpr unsigned stack_pointer = 7;
constexpr unsigned program_counter = 16;

/// The DWARF number of a general register of 64 bits.
std::optional<unsigned> number_of(ZydisRegister name) {
  constexpr std::array<unsigned, 16> numbers{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return std::nullopt;
  return numbers.at(name - ZYDIS_REGISTER_RAX);
}

std::optional<unsigned> register_in(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand.reg.value) : std::nullopt;
}

/// The base of a memory operand that is a register plus a constant.
std::optional<unsigned> base_in(const ZydisDecodedOperand& operand) {
  const bool is_plain =
      operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.index == ZYDIS_REGISTER_NONE &&
      operand.mem.segment != ZYDIS_REGISTER_FS && operand.mem.segment != ZYDIS_REGISTER_GS;
  return is_plain ? number_of(operand.mem.base) : std::nullopt;
}

void add_pop(instruction_effect& effect, unsigned target, std::int64_t more = 0) {
  effect.add_move(kind::load, target, stack_pointer, 0);
  if (target != stack_pointer) effect.add_move(kind::add, stack_pointer, stack_pointer, 8 + more);
}

/// False if it is none of the instructions that move whole registers.
bool add_moves(instruction_effect& effect, const ZydisDecodedInstruction& found,
               const operands& all) {
  if (found.operand_width != 64) return false;
  const auto first = register_in(all[0]);
  const auto second = register_in(all[1]);
  const auto add = [&](kind how, std::optional<unsigned> target, std::optional<unsigned> base,
                       std::int64_t offset) {
    if (target && base) effect.add_move(how, *target, *base, offset);
    return target && base;
  };
  const bool has_constant = all[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  switch (found.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
      // What is not a register is stored as the program counter, which nothing is restored from.
      // V8 moves a return address by pushing it from the stack.
      if (found.mnemonic == ZYDIS_MNEMONIC_PUSH && base_in(all[0]) == stack_pointer) {
        add(kind::load, program_counter, stack_pointer, all[0].mem.disp.value);
        effect.clobber(program_counter);
      }
      add(kind::store, found.mnemonic == ZYDIS_MNEMONIC_PUSH && first ? *first : program_counter,
          stack_pointer, -8);
      return add(kind::add, stack_pointer, stack_pointer, -8);
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
      if (found.mnemonic == ZYDIS_MNEMONIC_POPFQ || !first)
        return add(kind::add, stack_pointer, stack_pointer, 8);
      add_pop(effect, *first);
      return true;
    case ZYDIS_MNEMONIC_LEAVE:
      add(kind::add, stack_pointer, frame_pointer, 0);
      add_pop(effect, frame_pointer);
      return true;
    case ZYDIS_MNEMONIC_ADD:
      return has_constant && add(kind::add, first, first, all[1].imm.value.s);
    case ZYDIS_MNEMONIC_SUB:
      return has_constant && add(kind::add, first, first, -all[1].imm.value.s);
    case ZYDIS_MNEMONIC_LEA: return add(kind::add, first, base_in(all[1]), all[1].mem.disp.value);
    case ZYDIS_MNEMONIC_MOV:
      return add(kind::add, first, second, 0) ||
             (base_in(all[1]) && add(kind::load, first, base_in(all[1]), all[1].mem.disp.value)) ||
             (base_in(all[0]) && add(kind::store, second, base_in(all[0]), all[0].mem.disp.value));
    default: return false;
  }
}

control flow_of(const ZydisDecodedInstruction& found, const ZydisDecodedOperand& first) {
  switch (found.mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return control::call;
    case ZYDIS_MNEMONIC_RET: return control::returns;
    case ZYDIS_MNEMONIC_JMP:
      return first.type == ZYDIS_OPERAND_TYPE_MEMORY && first.mem.base == ZYDIS_REGISTER_RIP
                 ? control::tail_call
                 : control::jump;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2: return control::trap;
    default: break;
  }
  // What a program may not run is data, or marks the end of its code.
  if ((found.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 ||
      found.meta.category == ZYDIS_CATEGORY_RET)
    return control::trap;
  const bool is_branch =
      found.meta.category == ZYDIS_CATEGORY_COND_BR && first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  return is_branch ? control::branch : control::next;
}

}  // namespace

std::optional<instruction_effect> x86_64_effect(std::string_view code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction found;
  operands all{};
  // Zeros are padding or data, though they decode.
  if (code.empty() || code.starts_with(std::string_view{"\0\0", 2}) ||
      !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &found, all.data())))
    return std::nullopt;
  instruction_effect effect{.size = found.length, .flow = flow_of(found, all[0])};
  const bool has_constant = all[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  if (effect.flow == control::returns) {
    add_pop(effect, program_counter, has_constant ? all[0].imm.value.s : 0);
    return effect;
  }
  if (effect.flow != control::next && has_constant)
    effect.distance = static_cast<std::int32_t>(found.length + all[0].imm.value.s);
  if (effect.flow == control::call || add_moves(effect, found, all)) return effect;
  for (const ZydisDecodedOperand& each : std::span{all}.first(found.operand_count)) {
    if (each.type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (each.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0)
      continue;
    if (const auto number =
            number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, each.reg.value)))
      effect.clobber(*number);
  }
  if (found.mnemonic == ZYDIS_MNEMONIC_SYSCALL) effect.clobber(0);
  return effect;
}

}  // namespace opcore::detail
