#include <opcore/base/byte_writer.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/unwind/unwinder.hpp>

#include "support.hpp"

namespace unwind_test {

using namespace opcore;
using namespace opcore::detail;
using namespace std::string_view_literals;

namespace {

/// An AArch64 program of three functions and a signal trampoline, with nothing but program headers.
std::string aarch64_program() {
  constexpr std::uint32_t table_at = 0x200;
  byte_writer table;
  table.write(std::array{16, 0})
      .append("\1zR\0\4\x78\x1e\1\3\x0c\x1f\0"sv);  // CFA = sp, return in x30
  const auto describe = [&](std::uint32_t start, bytes rules) {
    table.write(static_cast<std::uint32_t>(13 + rules.size()));
    table.write(std::array{static_cast<std::uint32_t>(table.size()), start, 0x100U})
        .write('\0')
        .append(rules);
  };
  describe(0x1000, "");                                        // A leaf.
  describe(0x1100, "\x41\x2d\x41\x0e\x20\x9d\x04\x9e\x03");    // paciasp; stp x29, x30, [sp, -32]!
  describe(0x1200, "\x07\x1e");                                // _start
  describe(0x1500, "\x0f\x06\x8f\0\x92\x2e\0\x22\x9e\x01"sv);  // SVE: the CFA is sp + VG.
  describe(0x1600, "\x2c\x2b\1\0"sv);  // A leaf that signs with its address.
  std::string content(0x2000, '\0');
  Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    ET_DYN,
                    EM_AARCH64,
                    EV_CURRENT,
                    0,
                    64,
                    0,
                    0,
                    64,
                    56,
                    2,
                    0,
                    0,
                    0};
  const auto put = [&](std::size_t at, bytes data) { content.replace(at, data.size(), data); };
  put(0, byte_writer{}
             .write(header)
             .write(Elf64_Phdr{PT_LOAD, PF_X, 0, 0, 0, 0x2000, 0x2000, 1})
             .write(Elf64_Phdr{PT_GNU_EH_FRAME, 0, 0x100, 0x100, 0, 8, 8, 1})
             .data());
  put(0x100, byte_writer{}.append("\1\x1b\xff\xff").write(table_at - 0x104).data());
  put(table_at, table.data());
  put(0x1400, "\x68\x11\x80\xd2\x01\0\0\xd4"sv);
  return content;
}

struct aarch64_thread {
  static constexpr std::uint64_t base = 0x40'0000;
  static constexpr std::uint64_t bottom = 0x7000'0000;
  static constexpr std::uint64_t signature = std::uint64_t{0x5a} << 48U;

  catalog names;
  binary code{elf_file::in_memory(aarch64_program()), "p",
              std::make_shared<file_search>(search_paths{})};
  std::array<std::uint64_t, 33> registers{};
  std::vector<std::uint64_t> stack;

  /// The frames' offsets, and why they end.
  std::pair<std::vector<std::uint64_t>, stack_end> unwind(std::uint64_t pc, std::uint64_t link) {
    registers[30] = link;
    registers[31] = bottom;
    registers[32] = base + pc;
    address_space space;
    space.map({{base}, {base + 0x2000}, names.add(image{}), {0}});
    const user_state user{
        .register_mask = aarch64::sampled_registers,
        .registers = word_span{{reinterpret_cast<const char*>(registers.data()), sizeof registers}},
        .copy_requested = true,
        .stack = {reinterpret_cast<const char*>(stack.data()), 8 * stack.size()}};
    std::vector<frame> frames;
    stack_anchor none;
    const stack_end end = unwinder{names, [&](const image& /*owner*/) { return &code; }}.unwind(
        architecture::aarch64, user, space, frames, none);
    std::vector<std::uint64_t> offsets;
    offsets.reserve(frames.size());
    for (const frame each : frames) offsets.push_back(each.offset.value);
    return {offsets, end};
  }
};

using offsets = std::vector<std::uint64_t>;

}  // namespace

TEST_CASE_METHOD(aarch64_thread, "AArch64: the link register, and signed return addresses") {
  stack = {0, (base + 0x1210) | signature, 0, 0};
  CHECK(unwind(0x1004, base + 0x1120) ==
        std::pair{offsets{0x1004, 0x111f, 0x120f}, stack_end::complete});
  // Between signing the link register and saving it.
  CHECK(unwind(0x1104, (base + 0x1220) | signature) ==
        std::pair{offsets{0x1104, 0x121f}, stack_end::complete});
}

TEST_CASE_METHOD(aarch64_thread, "AArch64: a signal frame leads to the interrupted instruction") {
  stack.resize(100);
  constexpr std::size_t saved = (128 + 176 + 8) / 8;
  stack[saved + 30] = base + 0x1210;
  stack[saved + 31] = bottom + 700;
  stack[saved + 32] = base + 0x1000;
  CHECK(unwind(0x1008, base + 0x1400) ==
        std::pair{offsets{0x1008, 0x1400, 0x1000, 0x120f}, stack_end::complete});
}

TEST_CASE_METHOD(aarch64_thread, "AArch64: SVE frames, and the newer rules for signing") {
  stack = {0, base + 0x1210};
  registers[29] = bottom;
  CHECK(unwind(0x1604, base + 0x1520) ==
        std::pair{offsets{0x1604, 0x151f, 0x120f}, stack_end::complete});
}

TEST_CASE_METHOD(aarch64_thread, "A stack that cannot be followed ends with its reason") {
  stack = {0};
  CHECK(unwind(0x1004, base + 0x1120) ==
        std::pair{offsets{0x1004, 0x111f}, stack_end::beyond_copy});
  CHECK(unwind(0x1004, 0x123) == std::pair{offsets{0x1004}, stack_end::bad_frame});
  // A leaf's rule says nothing of a caller's link register, and must not loop on it.
  CHECK(unwind(0x1004, base + 0x1010) == std::pair{offsets{0x1004, 0x100f}, stack_end::no_rule});
}

}  // namespace unwind_test
