#include <Zydis/Zydis.h>

#include <array>

#include "disassembly_text.hpp"

namespace opcore::detail {
namespace {

ZydisDecoder decoder_for(instruction_set set) {
  const bool is_64_bit = set == instruction_set::x86_64;
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                   is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  return decoder;
}

ZydisFormatter formatter_for(x86_syntax syntax) {
  const bool is_intel = syntax == x86_syntax::intel;
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter,
                     is_intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, is_intel ? 1 : 0);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, 1);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, 0);
  return formatter;
}

}  // namespace

std::optional<zydis_disassembler::outline> zydis_disassembler::measure(instruction_set set,
                                                                       std::string_view code) {
  const ZydisDecoder decoder = decoder_for(set);
  ZydisDecodedInstruction found;
  if (!is_x86(set) || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(),
                                                                  code.size(), &found)))
    return std::nullopt;
  return outline{found.length, found.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
                                   found.meta.isa_ext == ZYDIS_ISA_EXT_CET};
}

std::optional<instruction> zydis_disassembler::decode(instruction_set set, std::string_view code,
                                                      elf_address at) const {
  const ZydisDecoder decoder = decoder_for(set);
  ZydisDecodedInstruction found;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  if (!is_x86(set) || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                                           &found, operands.data())))
    return std::nullopt;
  const ZydisFormatter formatter = formatter_for(syntax_);
  std::array<char, 256> text{};
  if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &found, operands.data(),
                                                    found.operand_count_visible, text.data(),
                                                    text.size(), at.value, nullptr)))
    return std::nullopt;
  std::string line = text.data();
  // Zydis 4.0 leaves out the star that marks an indirect call or jump.
  const bool is_indirect =
      (found.mnemonic == ZYDIS_MNEMONIC_CALL || found.mnemonic == ZYDIS_MNEMONIC_JMP) &&
      (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER ||
       operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY);
  if (is_indirect && syntax_ == x86_syntax::att && line.find('*') == std::string::npos)
    line.insert(line.rfind(' ') + 1, "*");
  return x86_instruction(line, ZydisMnemonicGetString(found.mnemonic), syntax_, found.length, at);
}

}  // namespace opcore::detail
