// Prints the ten functions with the most samples: custom_report PROFILE
#include <fmt/format.h>

#include <opcore/opcore.hpp>

int main(int count, char** words) try {
  if (count != 2) throw opcore::error{"usage: custom_report PROFILE"};
  auto profile = opcore::open(words[1]);  // An opcore recording, perf.data or folded stacks.
  opcore::symbolizer symbols;

  const auto policy = opcore::by::symbol & opcore::by::image;
  for (const auto& row : opcore::aggregate(opcore::samples(profile, symbols), policy).top(10))
    fmt::print("{:5.1f}%  {}\n", row.percent(), row.label());
  return 0;
} catch (const opcore::error& failure) {
  fmt::print(stderr, "{}\n{}\n", failure.what(), failure.remedy());
  return 1;
}
