#pragma once

#include <opcore/base/architecture.hpp>
#include <opcore/model/instruction_effect.hpp>
#include <opcore/model/user_state.hpp>
#include <opcore/unwind/frame_rule.hpp>
#include <opcore/unwind/machine_state.hpp>

namespace opcore::detail {

/// What the unwinder must know of AArch64. DWARF and perf number its registers alike.
struct aarch64 {
  static constexpr architecture machine = architecture::aarch64;
  static constexpr std::size_t frame_pointer = 29;
  static constexpr std::size_t return_register = 30;
  static constexpr std::size_t stack_pointer = 31;
  static constexpr std::size_t program_counter = 32;
  static constexpr bool has_link_register = true;
  static constexpr std::uint64_t sampled_registers = 0x1ffffffff;
  static constexpr std::size_t longest_call = 4;
  /// A bit for each register that a callee need not preserve: x0 to x18, and the link register.
  static constexpr std::uint64_t changed_by_calls = 0x4007'ffff;

  static instruction_effect plain_return() {
    instruction_effect effect{.flow = instruction_effect::control::returns};
    effect.add_move(instruction_effect::move::kind::add, program_counter, return_register, 0);
    return effect;
  }

  static register_set registers_of(const user_state& user) {
    register_set registers;
    for (unsigned i = 0; i <= program_counter; ++i) registers.set(i, user.perf_register(i));
    return registers;
  }

  /// Removes a pointer-authentication signature. Linux maps nothing above 48 bits unless asked to.
  static std::uint64_t code_address(std::uint64_t value) { return value & 0xffff'ffff'ffffU; }

  /// `mov x8, #139; svc #0`
  static bool is_signal_return(bytes code) {
    return code.starts_with(bytes{"\x68\x11\x80\xd2\x01\0\0\xd4", 8});
  }

  /// At the trampoline the stack pointer is at a `siginfo_t`, and a `ucontext_t` follows.
  static void restore_interrupted(register_set& registers, const stack_memory& memory,
                                  std::uint64_t sp) {
    constexpr std::uint64_t first_register = 128 + 176 + 8;
    for (std::size_t i = 0; i <= program_counter; ++i)
      registers.set(i, memory.read(sp + first_register + 8 * i));
  }

  /// gcc keeps the CFA on the stack pointer even then, so the sign is x29 saved beside x30.
  static bool has_frame_record(const cfi_row& row) {
    const register_rule& pointer = row.registers[frame_pointer];
    const register_rule& link = row.registers[return_register];
    return pointer.how == register_rule::kind::saved_at_offset && link.how == pointer.how &&
           static_cast<std::uint64_t>(link.operand) ==
               static_cast<std::uint64_t>(pointer.operand) + 8;
  }

  static call_site call_before(bytes before) {
    const auto word = load<std::uint32_t>(before.data());
    if ((word & 0xfc000000U) == 0x94000000U)  // bl
      return {true, std::int64_t{static_cast<std::int32_t>(word << 6U) >> 4} - 4};
    return {(word & 0xfefff000U) == 0xd63f0000U};  // blr, with or without authentication
  }

  /// Whether `code` has an `add x29, sp, #N`, which is also how `mov x29, sp` is encoded.
  static bool sets_frame_pointer(bytes code) {
    for (std::size_t at = 0; at + 4 <= code.size(); at += 4)
      if ((load<std::uint32_t>(&code[at]) & 0xffc003ffU) == 0x910003fdU) return true;
    return false;
  }

  /// 0 at a `ret`, where the return address is back in the link register.
  static std::optional<std::uint64_t> return_slot_at(bytes code) {
    return code.starts_with("\xc0\x03\x5f\xd6") ? std::optional<std::uint64_t>{0} : std::nullopt;
  }
};

}  // namespace opcore::detail
