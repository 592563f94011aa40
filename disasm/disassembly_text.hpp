#pragma once

#include <opcore_disasm/disassemblers.hpp>

// From a library's text to an `instruction`. Flow and targets are read from the text, because the
// libraries' own tables differ from one version to the next.
namespace opcore::detail {

inline bool is_x86(instruction_set set) {
  return set == instruction_set::x86_64 || set == instruction_set::x86;
}

/// `bare_name` is the mnemonic without AT&T's size suffix, if that is known.
instruction x86_instruction(std::string_view text, std::string_view bare_name, x86_syntax syntax,
                            std::uint32_t size, elf_address at);

/// For AArch64, Arm and Thumb.
instruction arm_instruction(instruction_set set, std::string_view mnemonic,
                            std::string_view operands, std::uint32_t size);

/// The atomic instructions of Armv8.1, which Capstone 4 lacks. Contended ones are often the hottest
/// in a profile.
std::optional<instruction> aarch64_atomic(std::string_view code);

}  // namespace opcore::detail
