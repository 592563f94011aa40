#pragma once

#include <opcore/base/architecture.hpp>
#include <opcore/model/instruction_effect.hpp>
#include <opcore/model/user_state.hpp>
#include <opcore/unwind/frame_rule.hpp>
#include <opcore/unwind/machine_state.hpp>

namespace opcore::detail {

/// What the unwinder must know of x86-64. Registers have their DWARF numbers.
struct x86_64 {
  static constexpr architecture machine = architecture::x86_64;
  static constexpr std::size_t frame_pointer = 6;
  static constexpr std::size_t stack_pointer = 7;
  static constexpr std::size_t program_counter = 16;
  static constexpr std::size_t return_register = 16;
  static constexpr bool has_link_register = false;
  /// The general registers and the instruction pointer, as asm/perf_regs.h numbers them.
  static constexpr std::uint64_t sampled_registers = 0xff01ff;
  static constexpr std::size_t longest_call = 8;
  /// A bit for each register that a callee need not preserve.
  static constexpr std::uint64_t changed_by_calls = 0b1111'0011'0111;

  static instruction_effect plain_return() {
    instruction_effect effect{.flow = instruction_effect::control::returns};
    effect.add_move(instruction_effect::move::kind::load, program_counter, stack_pointer, 0);
    effect.add_move(instruction_effect::move::kind::add, stack_pointer, stack_pointer, 8);
    return effect;
  }

  static register_set registers_of(const user_state& user) {
    constexpr std::array<unsigned, 17> perf_numbers{0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                    17, 18, 19, 20, 21, 22, 23, 8};
    register_set registers;
    for (std::size_t i = 0; i < perf_numbers.size(); ++i)
      registers.set(i, user.perf_register(perf_numbers[i]));
    return registers;
  }

  static std::uint64_t code_address(std::uint64_t value) { return value; }

  /// `mov $15, %rax; syscall`
  static bool is_signal_return(bytes code) {
    return code.starts_with(bytes{"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9});
  }

  /// At the trampoline the stack pointer is at a `ucontext_t`.
  static void restore_interrupted(register_set& registers, const stack_memory& memory,
                                  std::uint64_t sp) {
    constexpr std::array<std::size_t, 17> order{8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                4, 6, 3,  1,  0,  2,  7,  16};
    for (std::size_t i = 0; i < order.size(); ++i)
      registers.set(order[i], memory.read(sp + 40 + 8 * i));
  }

  static bool has_frame_record(const cfi_row& row) {
    const register_rule& saved = row.registers[frame_pointer];
    // gcc describes a realigned frame by expressions, and still keeps a record in it.
    if (saved.how == register_rule::kind::saved_at_expression)
      return saved.expression == bytes{"\x76\0", 2};
    return row.cfa_expression.empty() && row.cfa_register == frame_pointer && row.cfa_offset == 16;
  }

  /// `before` is the `longest_call` bytes that end at a return address.
  static call_site call_before(bytes before) {
    if (before[3] == '\xe8') return {true, load<std::int32_t>(&before[4])};
    // An indirect call is ff /2, and 2 to 7 bytes long.
    for (const std::size_t length : {2U, 3U, 4U, 6U, 7U}) {
      const std::size_t at = longest_call - length;
      if (before[at] == '\xff' && (static_cast<unsigned char>(before[at + 1]) & 0x38U) == 0x10)
        return {true};
    }
    return {};
  }

  /// Whether `code` has a `mov %rsp, %rbp`.
  static bool sets_frame_pointer(bytes code) {
    return code.find("\x48\x89\xe5") != bytes::npos || code.find("\x48\x8b\xec") != bytes::npos;
  }

  /// Whether the instruction at `offset` in 16 aligned bytes of `code` is at the start of one of
  /// V8's baseline functions. That sets rbx and r12, and calls a stub that makes its frame.
  static bool precedes_frame_stub(bytes code, std::size_t offset) {
    const std::size_t first = code.starts_with("\x33\xdb") ? 2 : code.starts_with('\xbb') ? 5 : 0;
    return first != 0 && code.size() == 16 && code.substr(first, 2) == "\x49\xbc" &&
           offset <= first + 10;
  }

  /// The bytes that a prologue sets aside for locals, once it has pushed its registers.
  static std::uint64_t locals_size(bytes prologue) {
    for (std::size_t i = 0; i + 4 <= prologue.size(); ++i) {
      const bytes rest = prologue.substr(i);
      if (rest.starts_with("\x48\x83\xec")) return static_cast<unsigned char>(rest[3]);  // sub
      if (rest.starts_with("\x48\x83\xc4\x80")) return 128;  // add $-128
      if (rest.starts_with("\x48\x81\xec") && rest.size() >= 7)
        return load<std::uint32_t>(&rest[3]);
    }
    return 0;
  }

  /// Where the return address is, in words above the stack pointer, if the instruction at the
  /// start of `code` is one that only a prologue or epilogue has.
  static std::optional<std::uint64_t> return_slot_at(bytes code) {
    if (code.starts_with("\xf3\x0f\x1e\xfa\x55")) code.remove_prefix(4);  // endbr64
    if (code.starts_with('\xc3') ||
        (code.starts_with('\x55') && sets_frame_pointer(code.substr(1, 3))))
      return 0;
    if (sets_frame_pointer(code.substr(0, 3))) return 1;
    return std::nullopt;
  }
};

}  // namespace opcore::detail
