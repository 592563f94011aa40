// What the targets for profiles do with whatever was read.
#include <opcore/opcore.hpp>
#include <opcore/oprofile/tables.hpp>

#include "target.hpp"

namespace opcore::fuzz {
namespace {

/// Paths in the input must not lead to this machine's files, or a finding would not repeat.
search_paths nowhere() { return {.root = "/nonexistent"}; }

void write_tables(const output& out, const dataset& data) {
  const strings keys{"event", "app", "pid", "comm", "cpu", "state", "caller", "address", "time:1s"};
  const table rows = aggregate(data, by::keys(detail::join(keys, ",")));
  std::uint64_t samples = 0;
  for (const row& each : rows) samples += each.amount.samples;
  expect(samples == contents_of(data).covered.samples, "a grouping adds up to the total");
  write_table(out, data, rows, keys, {.format = table_format::csv, .confidence = true});
  write_trees(out, data, call_tree(data), {.confidence = true});
  write_statistics(out, data, {.format = table_format::json});
  write_folded(out, data);
  for (const tree& whole : call_tree(data, {}, {tree_direction::bottom_up}))
    for (const tree_node& each : whole.nodes)
      expect(each.inclusive.value_or(each.self).percent_of(whole.total) <= 100.0001,
             "no share passes 100%");
}

}  // namespace

void report_on_path(const std::string& path) {
  const dataset data = opcore::load(
      open(path, {.search = nowhere()}), symbolizer{nowhere()},
      {.keep = {.interval = std::chrono::seconds{1}}, .inlines = inlined_frames::shown});
  const output out{"/dev/null"};
  write_tables(out, data);
  // A column for each of very many threads would be slow, and no fault.
  oprofile::table_options style;
  style.merged = {.cpus = true, .processes = true};
  style.details = true;
  oprofile::write_images(out, data, style);
  oprofile::write_symbols(out, data, style);
  oprofile::write_call_graph(out, data, style);
}

void report_on(bytes content) { report_on_path(memory_file{content}.path); }

}  // namespace opcore::fuzz
