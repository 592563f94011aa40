// Exits with 1 if the new run is over 5% slower: gate_on_diff BASE NEW
#include <fmt/format.h>

#include <opcore/opcore.hpp>

int main(int count, char** words) try {
  if (count != 3) throw opcore::error{"usage: gate_on_diff BASE NEW"};
  opcore::diff_runs runs;  // With several runs a side it finds smaller changes.
  runs.add(opcore::diff_side::base, load(opcore::open(words[1]), opcore::symbolizer{}), words[1]);
  runs.add(opcore::diff_side::changed, load(opcore::open(words[2]), opcore::symbolizer{}),
           words[2]);
  const opcore::diff_report report = runs.compare();

  const std::vector<std::string> slower = report.regressions(5);
  for (const std::string& each : slower) fmt::print("slower: {}\n", each);
  for (const opcore::notice& each : report.warnings) fmt::print(stderr, "warning: {}\n", each.text);
  return slower.empty() ? 0 : 1;
} catch (const opcore::error& failure) {
  fmt::print(stderr, "{}\n{}\n", failure.what(), failure.remedy());
  return 2;
}
