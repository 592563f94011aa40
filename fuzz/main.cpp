// All fuzz targets are one program, so that the engine is compiled once. See docs/guarantees.md.
//   opcore_fuzz                       lists the targets
//   opcore_fuzz TARGET --seeds DIR    checks the target's seeds, and writes them
//   opcore_fuzz TARGET ARGUMENT...    runs libFuzzer
#include <cstdio>
#include <fstream>

#include "target.hpp"

namespace opcore::fuzz {
namespace {

const target* chosen = nullptr;

/// A seed that is refused would leave the parser's depths unreached, so its error is not caught.
void write_seeds(const std::string& folder) {
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    chosen->run(seed);
    std::ofstream out{folder + "/seed-" + std::to_string(++number), std::ios::binary};
    expect(!(out << seed).flush().fail(), "the folder for seeds can be written");
  }
}

}  // namespace

void expect(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const strings given{*words + 1, *words + *count};
  for (const target* each = target::latest; each != nullptr; each = each->previous) {
    if (given.empty()) std::puts(each->name);
    if (!given.empty() && given[0] == each->name) chosen = each;
  }
  if (given.empty()) std::exit(0);
  expect(chosen != nullptr, "the first argument is a target");
  if (given.size() == 3 && given[1] == "--seeds") {
    write_seeds(given[2]);
    std::exit(0);
  }
  (*words)[1] = (*words)[0];
  ++*words;
  --*count;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen->run({reinterpret_cast<const char*>(data), size});
  } catch (const error& refusal) {
    expect(!refusal.cause().empty(), "an error names its cause");
  }
  return 0;
}

}  // namespace opcore::fuzz
