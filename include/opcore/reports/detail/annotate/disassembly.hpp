#pragma once

#include <fmt/format.h>

#include <opcore/base/byte_cursor.hpp>
#include <opcore/model/disassembler.hpp>
#include <vector>

namespace opcore::detail {

/// Bytes of one instruction set, or the constants that Arm's compilers put between them.
struct code_run {
  elf_address start{};
  instruction_set set{};
  bool is_data = false;
  std::string content{};
};

/// What stands for bytes that are not decoded. Where the encoding tells an instruction's size, it
/// has that size, so the next one is found.
inline instruction undecoded(const code_run& run, std::string_view code) {
  if (run.set == instruction_set::x86_64 || run.set == instruction_set::x86) return {1, "(bad)"};
  if (code.size() < 2) return {1, fmt::format(".byte\t{:#04x}", load<std::uint8_t>(code.data()))};
  const auto first = load<std::uint16_t>(code.data());
  const bool is_thumb = run.set == instruction_set::thumb && !run.is_data;
  if (code.size() < 4 || (is_thumb && first < 0xe800))
    return {2, fmt::format("{}\t{:#06x}", is_thumb ? ".inst.n" : ".short", first)};
  const auto word = load<std::uint32_t>(code.data());
  if (is_thumb) return {4, fmt::format(".inst.w\t{:#010x}", std::rotl(word, 16))};
  return {4, fmt::format("{}\t{:#010x}", run.is_data ? ".word" : ".inst", word)};
}

/// Calls `visit(address, instruction)` for all of `runs` in order, until it returns false.
template <Disassembler Decoder, class Visit>
void disassemble(Decoder& decoder, const std::vector<code_run>& runs, Visit visit) {
  for (const code_run& run : runs) {
    for (std::size_t done = 0; done < run.content.size();) {
      const std::string_view code = std::string_view{run.content}.substr(done);
      const elf_address at = run.start + done;
      std::optional<instruction> found;
      if (!run.is_data) found = decoder.decode(run.set, code, at);
      if (!found || found->size == 0 || found->size > code.size()) found = undecoded(run, code);
      done += found->size;
      if (!visit(at, std::move(*found))) return;
    }
  }
}

}  // namespace opcore::detail
