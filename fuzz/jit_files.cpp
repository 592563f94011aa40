// The perf maps and jitdump files that name generated code.
#include <opcore/runtimes/v8/code_names.hpp>
#include <opcore/symbols/jit_dump.hpp>
#include <opcore/symbols/perf_map.hpp>

#include "target.hpp"

namespace opcore::fuzz::jit_files_target {
namespace {

using namespace detail;

void run_map(bytes input) {
  perf_map map;
  map.add_lines(input);
  v8::code_names of_node;
  for_each_map_line(input, [&](std::uint64_t start, std::uint64_t end, std::string_view text) {
    of_node.add(start, end, text, 0);
    expect(!v8::function_called(of_node.find(start)->text).name.empty(), "node's code has a name");
  });
  for_each_line(input, [&](std::string_view line) {
    const file_offset at{parse_number(take_word(line), 16).value_or(0)};
    for (const file_offset each : {at, at - 1, at + 1})
      if (const auto found = map.find(each))
        expect(found->contains(each) && !found->name.empty(), "a name covers its address");
  });
}

strings map_seeds() {
  return {"1000 20 first\n0x1010 0x20 LazyCompile:*f a.js:1\r\n\n2000 0 none",
          "10 8 JS:~get a file:///b%20c.mjs:1:2\n14 8 RegExp:a\n"};
}

/// The first byte says in what steps the file grows.
void run_dump(bytes input) {
  const std::size_t step = 1 + std::size_t{byte_cursor{input}.u8()};
  input.remove_prefix(1);
  catalog names;
  const image_id owner = names.add(image{.kind = image_kind::anonymous, .path = "[anon]"});
  jit_dump dump{owner};
  std::vector<code_load> loads;
  for (std::size_t used = 0, size = step; size < input.size() + step; size += step) {
    used += dump.add(input.substr(used, size - used), loads);
    expect(used <= std::min(size, input.size()), "no more is consumed than was given");
  }
  std::vector<sample> samples;
  load_history history;
  for (const code_load& each : loads) {
    samples.push_back(
        {.stack = names.add(stack_id::empty, {owner, {each.address}}), .time = each.time + 1});
    history.add(each);
  }
  history.settle(names, samples);
}

strings dump_seeds() {
  using words = std::array<std::uint64_t, 6>;
  byte_writer out;
  out.write('\x30').write(std::array{0x4a695444, 1, 40, 62, 0, 7, 0, 0, 0, 0});
  out.write(std::array{0, 60}).write(words{1, 7, 0x1000, 0x1000, 2, 1}).append({"f\0\x90\xc3", 4});
  out.write(std::array{1, 64}).write(words{2, 7, 0x2000, 0x1000, 0x2000, 2}).write(1UL);
  return {out.data()};
}

const target registered_map{"perf_map", run_map, map_seeds};
const target registered_dump{"jitdump", run_dump, dump_seeds};

}  // namespace
}  // namespace opcore::fuzz::jit_files_target
