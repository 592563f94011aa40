// The unwinder, on any code, rules, registers and stack.
#include <opcore/perf/address_space.hpp>
#include <opcore/unwind/unwinder.hpp>
#include <opcore_disasm/instruction_effects.hpp>

#include "elf_image.hpp"

namespace opcore::fuzz::unwinder_target {
namespace {

using namespace detail;
using namespace std::string_view_literals;

constexpr std::uint64_t stack_bottom = 0x1000;
constexpr std::uint64_t generated_at = 0x800;

/// Words are varints, so that a small change gives another address that is still mapped.
std::string words_of(bytes packed, std::size_t least) {
  byte_writer out;
  for (byte_cursor in{packed}; !in.at_end() || out.size() < 8 * least;)
    out.write(in.at_end() ? 0 : in.varint());
  return out.data();
}

/// A byte of choices, then code, rules, registers, stack and the kernel's chain, all counted.
void run(bytes input) {
  byte_cursor in{input};
  const unsigned choices = in.u8();
  const bool is_arm = (choices & 1U) != 0;
  const elf_section text{".text", std::string{in.counted()}, SHT_PROGBITS,
                         SHF_ALLOC | SHF_EXECINSTR};
  const elf_section rules{(choices & 2U) != 0 ? ".debug_frame" : ".eh_frame",
                          std::string{in.counted()}};
  const std::string registers = words_of(in.counted(), 33);
  const std::string stack = words_of(in.counted(), 0);
  const std::string chain = words_of(in.counted(), 0);
  binary code{elf_file::in_memory(elf_image(is_arm ? EM_AARCH64 : EM_X86_64, {text, rules})),
              "/nonexistent/p",
              std::make_shared<file_search>(search_paths{.root = "/nonexistent"})};
  catalog names;
  address_space space;
  space.map({{0}, {generated_at}, names.add(image{.path = "/p"}), {0}});
  space.map({{generated_at}, {stack_bottom}, names.add(image{.kind = image_kind::anonymous}), {0}});
  const user_state user{
      .register_mask = is_arm ? aarch64::sampled_registers
                              : x86_64::sampled_registers >> ((choices & 4U) != 0 ? 1U : 0U),
      .registers = word_span{registers},
      .copy_requested = (choices & 8U) == 0,
      .stack = stack,
      .chain = word_span{chain}};
  std::vector<frame> frames;
  stack_anchor anchor{.outer = {stack_bottom + 16, (choices & 16U) != 0 ? stack : bytes{}}};
  const code_fetcher generated = [&](frame at, std::size_t size) {
    return code.elf().read(at.offset, size);
  };
  const instruction_access instructions{(choices & 32U) != 0 ? decode_effect : nullptr, generated};
  unwinder{names, [&](const image& /*owner*/) { return &code; }, instructions}.unwind(
      is_arm ? architecture::aarch64 : architecture::x86_64, user, space, frames, anchor);
  for (const frame each : frames)
    expect(each.offset.value <= generated_at, "every frame is in mapped code");
}

std::string packed(const std::vector<std::uint64_t>& words) {
  byte_writer out;
  for (const std::uint64_t each : words) out.varint(each);
  return out.data();
}

/// Functions of 16 bytes, one for each list of rules.
std::string frame_table(bytes common, const std::vector<bytes>& functions) {
  byte_writer table;
  table.write(static_cast<std::uint32_t>(4 + common.size())).write(0).append(common);
  auto start = static_cast<std::uint32_t>(first_section_at);
  for (const bytes rules : functions) {
    table.write(static_cast<std::uint32_t>(13 + rules.size()));
    table.write(std::array{static_cast<std::uint32_t>(table.size()), start, 16U}).write('\0');
    table.append(rules);
    start += 16;
  }
  return table.data();
}

strings seeds() {
  constexpr std::uint64_t text = first_section_at;
  const auto seed = [&](char choices, bytes function, const std::string& table,
                        const std::vector<std::uint64_t>& registers) {
    std::string code;
    for (int i = 0; i < 5; ++i) code += function;
    return byte_writer{}
        .write(choices)
        .counted(code)
        .counted(table)
        .counted(packed(registers))
        .counted(packed({text + 28, 0, stack_bottom + 48, text + 44, 0, text + 60, 0, text + 76}))
        .counted(packed({text + 4, text + 44, generated_at + 4}))
        .data();
  };
  std::vector<std::uint64_t> arm(29);
  arm.insert(arm.end(), {stack_bottom + 16, text + 28, stack_bottom, text + 4});
  const bytes x86_code = "\x55\x48\x89\xe5\x90\x90\x90\xe8\xe4\xff\xff\xff\x5d\xc3\x90\x90"sv;
  const std::string x86_table = frame_table(
      "\1zR\0\1\x78\x10\1\3\x0c\7\x08\x90\1"sv,
      {"", "\x41\x0e\x10\x86\2\x43\x0d\6\x0a\x49\x0b", "\x0f\4\x77\x08\x40\x22", "\7\x10"});
  const std::vector<std::uint64_t> x86{0, 0, 0, 0, 0, 0, stack_bottom + 16, stack_bottom, text + 1};
  return {seed(0, x86_code, x86_table, x86), seed(16, x86_code, "", x86),
          seed(32, x86_code, "", x86),
          seed(33, "\xfd\x7b\xbf\xa9\xfa\xff\xff\x97\xfd\x7b\xc1\xa8\xc0\3\x5f\xd6"sv, "", arm),
          seed(1, "\xfd\x7b\xbf\xa9\xfd\3\0\x91\xfa\xff\xff\x97\xc0\3\x5f\xd6"sv,
               frame_table("\1zR\0\4\x78\x1e\1\3\x0c\x1f\0"sv,
                           {"", "\x41\x0e\x20\x9d\2\x9e\1", "\7\x1e"}),
               arm)};
}

const target registered{"unwinder", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::unwinder_target
