// The tables that give source lines: Go's `.gopclntab`, and DWARF's line programs.
#include <opcore/object/dwarf/line_program.hpp>
#include <opcore/object/elf/go_table.hpp>

#include "target.hpp"

namespace opcore::fuzz::line_tables_target {
namespace {

using namespace detail;
using namespace std::string_view_literals;

void run_go(bytes input) {
  const go_table table{std::string{input}, {0x1000}};
  for (elf_address at{0xff8}; at.value < 0x1100; at = at + 7) {
    const auto function = table.find(at);
    if (!function) continue;
    expect(function->start <= at && at < function->end, "a function covers its address");
    expect(table.file(*function, at).size() <= input.size(), "a file name is from the table");
    static_cast<void>(table.line(*function, at) + table.frame_size(*function, at).value_or(0));
    const auto calls = table.inlined_calls(*function, at, [&](std::uint64_t offset, auto size) {
      return std::string{input.substr(offset % input.size(), size)};
    });
    for (const auto& each : calls.value_or(std::vector<go_table::inlined_call>{}))
      expect(function->contains(each.site), "an inlined call is within its function");
  }
}

strings go_seeds() {
  byte_writer out;
  out.write(0xfffffff1U).append("\0\0\1\x08"sv);
  out.write(std::array<std::uint64_t, 8>{1, 1, 0x1000, 72, 80, 84, 92, 108});
  out.append("main.f\0\0"sv).write(0).append("main.go\0"sv);
  out.append("\0\x02\x04\x30\x3c\0\x02\x40\0\x16\x40\0\0\0\0\0"sv);
  out.write(std::array{0, 16, 0x40, 0}).write(std::array{0, 0, 0, 0, 1, 6, 9, 0, 0, 0, 0});
  return {out.data()};
}

void run_dwarf(bytes input) {
  const auto rows = line_program::rows_of(input, [](elf_address at) { return at.value != 0; });
  for (const line_program::row& each : rows) covering(rows, each.start);
}

strings dwarf_seeds() {
  byte_writer unit;
  const bytes header = "\1\1\1\xfb\x0e\x0d\0\1\1\1\1\0\0\0\1\0\0\1"sv;
  unit.append("\5\0\x08\0"sv).write(static_cast<std::uint32_t>(header.size())).append(header);
  unit.append("\0\x09\2"sv).write(0x1000UL).append("\4\2\3\x09\1\x4b\x08\x09\4\0\2\4\0\1\1"sv);
  return {byte_writer{}.write(static_cast<std::uint32_t>(unit.size())).append(unit.data()).data()};
}

const target registered_go{"gopclntab", run_go, go_seeds};
const target registered_dwarf{"dwarf_lines", run_dwarf, dwarf_seeds};

}  // namespace
}  // namespace opcore::fuzz::line_tables_target
