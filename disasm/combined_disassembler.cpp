#include "disassembly_text.hpp"

namespace opcore::detail {
namespace {

/// `fwait` before an x87 opcode.
bool waits_for_x87(std::string_view code) {
  return code.size() > 2 && code[0] == '\x9b' &&
         (static_cast<unsigned char>(code[1]) >> 3U) == 0x1b;
}

}  // namespace

std::optional<instruction> combined_disassembler::decode(instruction_set set, std::string_view code,
                                                         elf_address at) {
  if (!is_x86(set)) {
    auto found = capstone_.decode(set, code, at);
    return found || set != instruction_set::aarch64 ? found : aarch64_atomic(code);
  }
  // Assemblers write `fstcw` and its kind as `fwait; fnstcw`, and objdump shows the pair as one.
  if (auto pair = waits_for_x87(code) ? decode_x86(set, code.substr(1), at + 1) : std::nullopt) {
    const bool has_own_name = pair->text.starts_with("fn") && pair->text != "fnop";
    pair->text = has_own_name ? "f" + pair->text.substr(2) : "fwait " + pair->text;
    if (const auto blank = pair->text.find(' '); has_own_name && blank < 6)
      pair->text.insert(blank, " ");
    ++pair->size;
    return pair;
  }
  return decode_x86(set, code, at);
}

std::optional<instruction> combined_disassembler::decode_x86(instruction_set set,
                                                             std::string_view code,
                                                             elf_address at) {
  const auto outline = zydis_disassembler::measure(set, code);
  // Capstone 4 misprints some of the EVEX instructions that it accepts.
  if (outline && outline->is_recent && capstone_disassembler::major_version() < 5)
    return zydis_.decode(set, code, at);
  auto found = capstone_.decode(set, code, at);
  return outline && (!found || found->size != outline->size) ? zydis_.decode(set, code, at) : found;
}

}  // namespace opcore::detail
