// usage: disassemble_text FILE [att|intel [combined|capstone|zydis]]
// Prints every instruction of an ELF file's .text, for comparison with other disassemblers.
#include <opcore/reports/detail/annotate/binary_code.hpp>
#include <opcore_disasm/disassemblers.hpp>

namespace {

using namespace opcore;
using namespace opcore::detail;

template <Disassembler Decoder>
void print_text(const std::string& path, x86_syntax syntax) {
  auto opened = elf_file::open(path);
  if (!opened || opened->find_section(".text") == nullptr) throw error{"has no .text", path};
  binary code{std::move(opened), path, std::make_shared<file_search>(search_paths{})};
  const elf_file::section& text = *code.elf().find_section(".text");
  Decoder decoder{syntax};
  disassemble(decoder, code_reader{code}.read(text.start(), text.header.sh_size),
              [](elf_address at, const instruction& found) {
                fmt::print("{:x}:\t{}{}\n", at.value, found.text,
                           found.target ? fmt::format("{:x}", found.target->value) : "");
                return true;
              });
}

}  // namespace

int main(int count, char** given) try {
  std::vector<std::string> words{given, given + count};
  words.resize(4);
  const x86_syntax syntax = words[2] == "intel" ? x86_syntax::intel : x86_syntax::att;
  if (words[3] == "capstone") {
    print_text<capstone_disassembler>(words[1], syntax);
  } else if (words[3] == "zydis") {
    print_text<zydis_disassembler>(words[1], syntax);
  } else {
    print_text<combined_disassembler>(words[1], syntax);
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
