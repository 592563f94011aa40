// The parts of an ELF file that name its code: symbols, relocations, stubs and notes.
#include <opcore/symbols/function_finder.hpp>

#include "elf_image.hpp"

namespace opcore::fuzz::elf_symbols_target {
namespace {

using namespace detail;
using namespace std::string_literals;

void run(bytes input) {
  auto opened = elf_file::in_memory(std::string{input});
  if (!opened) return;
  binary code{std::move(opened), "/nonexistent/p",
              std::make_shared<file_search>(search_paths{.root = "/nonexistent"})};
  for (file_offset at{first_section_at}; at.value < first_section_at + 128; at = at + 5)
    if (const auto found = function_finder{code, "[vdso]"}.find(at))
      expect(at - found->start < found->size, "a name covers its address");
}

strings seeds() {
  constexpr std::uint64_t code = SHF_ALLOC | SHF_EXECINSTR;
  constexpr unsigned char function = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
  constexpr std::uint64_t slot = first_section_at + 32 + 6;
  const std::string symbols = byte_writer{}
                                  .write(Elf64_Sym{})
                                  .write(Elf64_Sym{1, function, 0, 1, first_section_at, 16})
                                  .write(Elf64_Sym{3, 0, 0, 1, first_section_at + 16, 0})
                                  .data();
  const std::vector<elf_section> sections{
      {".text", std::string(32, '\x90'), SHT_PROGBITS, code},
      {".plt", "\xff\x25\0\0\0\0\x90\x90\x10\0\0\x90\x11\2\x40\xf9"s, SHT_PROGBITS, code},
      {".strtab", "\0f\0g@V\0"s, SHT_STRTAB},
      {".symtab", symbols, SHT_SYMTAB, 0, 3},
      {".rela.plt", byte_writer{}.write(Elf64_Rela{slot, ELF64_R_INFO(1, 7), 0}).data(), SHT_RELA,
       SHF_ALLOC, 4},
      {".note", byte_writer{}.write(Elf64_Nhdr{4, 4, NT_GNU_BUILD_ID}).data() + "GNU\0abcd"s,
       SHT_NOTE},
      {".gnu_debuglink", "p.debug\0abcd"s},
      {".gnu_debugdata",
       "\xfd"
       "7zXZ\0"s}};
  return {elf_image(EM_X86_64, sections), elf_image(EM_AARCH64, sections)};
}

const target registered{"elf_symbols", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::elf_symbols_target
