// Prints a call tree for each process: tree_per_process PROFILE
#include <fmt/format.h>

#include <opcore/opcore.hpp>

int main(int count, char** words) try {
  if (count != 2) throw opcore::error{"usage: tree_per_process PROFILE"};
  const opcore::dataset data = opcore::load(opcore::open(words[1]), opcore::symbolizer{});

  for (const opcore::tree& process : call_tree(data, opcore::per_process, {.threshold = 2})) {
    fmt::print("{}: {:.1f}% of {}\n", process.label(), process.percent(), process.event_name);
    for (const opcore::tree_node& node : process.nodes)
      fmt::print("{:6.1f}% {:{}}{}\n", node.inclusive->percent_of(process.amount), "",
                 2 * node.depth + 1, node.function.name());
  }
  for (const opcore::notice& each : data.warnings()) fmt::print(stderr, "warning: {}\n", each.text);
  return 0;
} catch (const opcore::error& failure) {
  fmt::print(stderr, "{}\n{}\n", failure.what(), failure.remedy());
  return 1;
}
