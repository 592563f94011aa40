// Profiles one stretch of its own run, and reports on it.
#include <fmt/format.h>

#include <opcore/opcore.hpp>
#include <opcore/self_recorder.hpp>

[[gnu::noinline]] void spin(long steps) {
  while (steps-- > 0) asm volatile("");
}

[[gnu::noinline]] void prepare() { spin(100'000'000); }
[[gnu::noinline]] void parse() { spin(100'000'000); }
[[gnu::noinline]] void solve() { spin(300'000'000); }

int main() try {
  prepare();  // It is not in the profile.

  opcore::self_recorder recorder{{.frequency = 4999}};
  parse();
  solve();
  auto profile = recorder.stop();

  opcore::symbolizer symbols;
  for (const auto& row : opcore::aggregate(opcore::samples(profile, symbols), opcore::by::caller))
    fmt::print("{:5.1f}%  {:6}  {}\n", row.percent(), row.amount.samples, row.label());
  return 0;
} catch (const opcore::error& failure) {
  fmt::print(stderr, "{}\n{}\n", failure.what(), failure.remedy());
  return 1;
}
