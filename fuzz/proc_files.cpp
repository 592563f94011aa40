// The kernel's text files: kallsyms, which users also pass as a copy, and /proc/PID/maps.
#include <opcore/perf/address_space.hpp>
#include <opcore/record/process/process_info.hpp>
#include <opcore/symbols/kallsyms.hpp>

#include "target.hpp"

namespace opcore::fuzz::proc_files_target {
namespace {

using namespace detail;

void run_kallsyms(bytes input) {
  const kallsyms symbols{std::string{input}};
  const std::uint64_t base = symbols.address_of("_text").value_or(0);
  for_each_line(input, [&](std::string_view line) {
    const file_offset at{parse_number(take_word(line), 16).value_or(0) + 1 - base};
    for (const image& owner : {image{.kind = image_kind::kernel, .path = "[kernel]"},
                               image{.kind = image_kind::module, .path = "[bpf]"}})
      if (const auto found = symbols.find(owner, base, at))
        expect(at - found->start < found->size, "a name covers its address");
  });
}

strings kallsyms_seeds() {
  return {
      "ffffffff81000000 T _text\nffffffff81000000 t start\nffffffff81000040 T _etext\n"
      "ffffffffc0000000 t work\t[m]\nffffffffc0001000 t bpf_prog_1\t[bpf]\n"};
}

void run_maps(bytes input) {
  address_space space;
  for (const mapping_record& each : parse_maps(input, 7)) {
    space.map({each.start, address_space::end_of(each.start, each.length), {}, each.offset});
    expect(space.locate(each.start) == frame{{}, each.offset}, "the latest mapping holds");
  }
}

strings maps_seeds() {
  return {
      "1000-3000 r-xp 00001000 fe:00 12   /a b\\012c (deleted)\n"
      "2000-4000 rwxp 00000000 00:00 0\n5000-6000 rw-p 00000000 00:00 0 [heap]\n"};
}

const target registered_kallsyms{"kallsyms", run_kallsyms, kallsyms_seeds};
const target registered_maps{"proc_maps", run_maps, maps_seeds};

}  // namespace
}  // namespace opcore::fuzz::proc_files_target
