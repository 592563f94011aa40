// What the targets for profiles do with whatever was read.
#include <opcore/analysis/policies.hpp>
#include <opcore/formats/detail/folded_writer.hpp>
#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/formats/detail/report_grids.hpp>
#include <opcore/import/open.hpp>
#include <opcore/oprofile/detail/call_graph_writer.hpp>
#include <opcore/oprofile/detail/summary_writer.hpp>
#include <opcore/symbols/file_symbols.hpp>

#include "target.hpp"

namespace opcore::fuzz {
namespace {

using namespace detail;

/// Paths in the input must not lead to this machine's files, or a finding would not repeat.
search_paths nowhere() { return {.root = "/nonexistent"}; }

void write_oprofile_layouts(text_sink& out, loaded_profile& loaded) {
  const classes columns = loaded.columns();
  resolver& names = loaded.names();
  const layout style;
  out.write(header_text(loaded.catalog().info, columns));
  summary_writer{out, columns, names, style}.write({loaded.samples(), columns, names});
  const symbol_summary symbols{loaded.samples(), columns, names, true};
  write_symbols(out, {symbols, {}, names, 0}, columns, names, style);
  const call_graph graph{loaded.samples(), loaded.arcs(), columns, names, false};
  write_call_graph(out, graph, {graph.symbols, {}, names, 0}, columns, names, style);
}

void write_tables(text_sink& out, loaded_profile& loaded) {
  const layout style{.confidence = true};
  const strings keys{"event", "app", "pid", "comm", "cpu", "state", "caller", "address", "time:1s"};
  const table rows = aggregate(loaded.samples(), by::keys(join(keys, ",")));
  std::uint64_t samples = 0;
  for (const row& each : rows) samples += each.amount.samples;
  expect(samples == loaded.covered().samples, "a grouping adds up to the total");
  write_csv(out, grouped_grid(rows, keys, loaded.catalog(), style, false));
  write_text(out, tree_grid(loaded, call_tree::direction::top_down, style, true), true, false);
  write_json(out, statistics_grid(loaded.catalog(), loaded.covered()),
             json_head(loaded.catalog(), loaded.warnings()));
  for (const auto& [event, total] : loaded.covered().by_event) {
    write_folded(out, loaded.samples(), event, loaded.names());
    const call_tree tree{loaded.samples(), event, loaded.names(), call_tree::direction::bottom_up};
    for (const call_tree::line& each : tree.lines(0))
      expect(each.inclusive.value_or(each.self).percent_of(total) <= 100.0001,
             "no share passes 100%");
  }
}

}  // namespace

void report_on_path(const std::string& path) {
  loaded_profile loaded{open(path, {.search = nowhere()}),
                        std::make_shared<file_symbols>(nowhere()), true};
  loaded.read({}, {.stacks = true, .threads = true, .cpus = true, .interval = 1'000'000'000}, {});
  text_sink out{"/dev/null"};
  write_tables(out, loaded);
  write_oprofile_layouts(out, loaded);
  out.finish();
}

void report_on(bytes content) { report_on_path(memory_file{content}.path); }

}  // namespace opcore::fuzz
