// What --probe reads of a binary: its markers, and the paths through a function's code.
#include <opcore/object/elf/markers.hpp>
#include <opcore/record/probes/outline.hpp>
#include <opcore_disasm/disassemblers.hpp>

#include "elf_image.hpp"

namespace opcore::fuzz::probe_places_target {
namespace {

using namespace detail;
using namespace std::string_literals;

/// A byte for the machine, then the code of two functions and the markers' notes, all counted.
void run(bytes input) {
  constexpr unsigned char function = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
  byte_cursor in{input};
  const bool is_arm = (in.u8() & 1U) != 0;
  const std::string first{in.counted()};
  const std::string second{in.counted()};
  const std::string symbols =
      byte_writer{}
          .write(Elf64_Sym{})
          .write(Elf64_Sym{1, function, 0, 1, first_section_at, first.size()})
          .write(Elf64_Sym{3, function, 0, 1, first_section_at + first.size(), second.size()})
          .data();
  binary file{elf_file::in_memory(
                  elf_image(is_arm ? EM_AARCH64 : EM_X86_64,
                            {{".text", first + second, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR},
                             {".strtab", "\0f\0g\0"s, SHT_STRTAB},
                             {".symtab", symbols, SHT_SYMTAB, 0, 2},
                             {".note.stapsdt", std::string{in.counted()}}})),
              "/nonexistent/p",
              std::make_shared<file_search>(search_paths{.root = "/nonexistent"})};
  const auto expect_in_code = [&](elf_address at) {
    expect(file.elf().code_section_at(at) != nullptr, "a probe is placed in code");
  };
  for (const marker& each : markers_of(file.elf())) expect_in_code(each.at);
  static combined_disassembler decoder;
  const instruction_decoder decode = [](auto... what) { return decoder.decode(what...); };
  probe_code code{file, decode};
  const probe_outline outline{code, {first_section_at}};
  std::ranges::for_each(outline.returns, expect_in_code);
  std::ranges::for_each(outline.repeats, expect_in_code);
  code.for_each_call([](elf_address /*target*/) { return true; },
                     [&](const probe_code::step& after) { expect_in_code(after.at); });
}

strings seeds() {
  const std::string note = byte_writer{}
                               .write(Elf64_Nhdr{8, 28, 3})
                               .append("stapsdt\0"s)
                               .write(std::array<std::uint64_t, 3>{first_section_at, 0, 0x100})
                               .append("a\0b\0"s)
                               .data();
  const auto seed = [&](char machine, const std::string& first, const std::string& second) {
    return byte_writer{}.write(machine).counted(first).counted(second).counted(note).data();
  };
  // A call of the second function, a branch back to the start, and a tail call.
  return {seed(0, "\x90\xe8\4\0\0\0\x75\xf8\xeb\0"s, "\xc3"),
          seed(1, "\3\0\0\x94\xe1\xff\xff\x54\1\0\0\x14"s, "\xc0\3\x5f\xd6")};
}

const target registered{"probe_places", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::probe_places_target
