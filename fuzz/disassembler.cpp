// The wrappers around Capstone and Zydis.
#include <opcore_disasm/disassemblers.hpp>

#include "target.hpp"

namespace opcore::fuzz::disassembler_target {
namespace {

using namespace detail;
using namespace std::string_literals;

/// A byte for the instruction set, one for the syntax and the address, then the code.
void run(bytes input) {
  static combined_disassembler att{x86_syntax::att};
  static combined_disassembler intel{x86_syntax::intel};
  byte_cursor in{input};
  const auto set = instruction_set(in.u8() % 5);
  const unsigned choices = in.u8();
  const elf_address start{(choices & 2U) != 0 ? ~std::uint64_t{15} : 0x1000};
  while (!in.at_end()) {
    const auto found =
        ((choices & 1U) != 0 ? intel : att).decode(set, in.rest(), start + in.position());
    expect(!found || (found->size > 0 && found->size <= in.remaining() && !found->text.empty()),
           "an instruction lies within its code, and has a text");
    in.skip(found ? found->size : 1);
  }
}

strings seeds() {
  return {"\0\0\xf3\x0f\x1e\xfa\x48\x8d\x05\1\0\0\0\x62\xe1\xfe\x28\x6f\x07\x75\xf0\xc3"s,
          "\1\1\x55\x89\xe5\xe8\0\0\0\0\xf3\xa4\xd9\xc9"s,
          "\2\0\xfd\x7b\xbf\xa9\0\0\x20\xb8\1\0\0\x94\0\0\0\x90\xc0\3\x5f\xd6"s,
          "\3\0\x10\x40\x2d\xe9\4\0\x9f\xe5\xfe\xff\xff\x1a"s,
          "\4\0\x10\xb5\x08\xbf\1\x48\0\xf0\0\xf8\x10\xbd"s};
}

const target registered{"disassembler", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::disassembler_target
