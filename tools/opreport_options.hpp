#pragma once

#include <opcore/analysis/call_tree.hpp>
#include <opcore/analysis/symbol_summary.hpp>
#include <opcore/output/layout.hpp>

#include "profile_input.hpp"

namespace opcore::tools {

enum class output_format : std::uint8_t { text, csv, json };

/// What `opreport` was asked for, checked.
struct report_options {
  /// The first three are OProfile's.
  enum class view : std::uint8_t { images, symbols, call_graph, groups, tree, statistics };

  profile_input input;
  view shown = view::images;
  output_format format = output_format::text;
  std::string output;
  detail::layout style;
  detail::symbol_order order;
  detail::symbol_filter blocks;
  detail::call_tree::direction direction{};
  arguments keys;
  bool details = false;
  detail::distinctions needs;
  bool uses_stacks = false;

  explicit report_options(const arguments& given) {
    command_line flags{
        "opreport [FLAGS] [session:NAME]",
        "Shows where the samples of a profile fell. With no flags: by program and library.",
        "  opreport -l\n  opreport --tree -t 2\n  opreport --group-by comm,symbol --where "
        "mode=user --format csv\n"
        "  opreport -l --input perf.data\n  opreport -cgf | gprof2dot -f oprofile | dot -Tpng -o "
        "graph.png"};
    declare_views(flags);
    declare_style(flags);
    input.declare(flags);
    input.specify(flags.parse(given));
    choose_view();
    order = {sort_keys_, style.reversed, style.full_paths};
    for (const std::string& name : keys) needs.add(detail::key::parse(name));
    input.chosen.add_needs(needs);
    uses_stacks = needs.stacks || shown == view::call_graph || shown == view::tree;
    needs.stacks = uses_stacks || shown == view::statistics;
  }

 private:
  void declare_views(command_line& flags) {
    flags.flag("-l,--symbols", symbols_, "One row for each function");
    flags.flag("-d,--details", details, "Also one row for each sampled address");
    flags.flag("-c,--callgraph", call_graph_, "Each function with its callers and callees");
    flags.flag("--tree", tree_,
               "The call tree; --tree=bottom-up starts from the functions that ran");
    flags.list("--group-by", "KEYS", keys, detail::join(detail::key::names, ",") + ":INTERVAL");
    flags.flag("--stats", statistics_, "What was recorded, lost and left unnamed");
    flags.list("-i,--include-symbols", "NAMES", input.chosen.symbols.included,
               "Only these functions (names or globs)");
    flags.list("-e,--exclude-symbols", "NAMES", input.chosen.symbols.excluded,
               "Not these functions");
    flags.flag("-x,--exclude-dependent", input.chosen.only_applications,
               "Leave out libraries and the kernel");
    flags.option("-t,--threshold", "PERCENT", threshold_,
                 "Hide rows under this share (default 0; 0.5 for --tree)");
  }

  void declare_style(command_line& flags) {
    flags.option(
        "--format", "FORMAT",
        [this](const std::string& name) {
          format = output_format(detail::choose(
              name, std::array<std::string_view, 3>{"text", "csv", "json"}, "a format"));
        },
        "text (the default), csv or json");
    flags.option("-o,--output-file", "FILE", output, "Write to FILE");
    flags.flag("--confidence", style.confidence, "Add a 95% interval for each share");
    flags.flag("-g,--debug-info", style.source_lines, "Add each function's file and line");
    flags.flag("-w,--show-address", style.addresses, "Add each function's address");
    flags.flag("-a,--accumulated", style.accumulated, "Add running totals");
    flags.flag("-f,--long-filenames", style.full_paths, "Show full paths");
    flags.flag(
        "-n,--no-header", [this] { style.header = false; }, "Leave out the header");
    flags.flag("-%,--global-percent", style.global_percent,
               "Nested rows are shares of all samples");
    flags.list("-s,--sort", "KEYS", sort_keys_, detail::join(detail::symbol_order::names, ","));
    flags.flag("-r,--reverse-sort", style.reversed, "Reverse the order");
  }

  void choose_view() {
    const std::array asked{call_graph_, details, !tree_.empty(), !keys.empty(), statistics_};
    if (std::ranges::count(asked, true) > 1)
      throw error{"-c, -d, --tree, --group-by and --stats are different reports", "",
                  "Ask for one at a time."};
    if (symbols_ || details) shown = view::symbols;
    if (call_graph_) shown = view::call_graph;
    if (!keys.empty()) shown = view::groups;
    if (statistics_) shown = view::statistics;
    if (!tree_.empty()) {
      shown = view::tree;
      const std::array<std::string_view, 2> directions{"top-down", "bottom-up"};
      direction = detail::call_tree::direction(
          tree_ == "true" ? 0 : detail::choose(tree_, directions, "a direction"));
    }
    if (shown == view::images && (style.source_lines || style.addresses || style.accumulated))
      throw error{"-g, -w and -a describe functions", "", "Add -l."};
    style.addresses = style.addresses || details;
    if (shown == view::call_graph && format == output_format::text)
      blocks = std::exchange(input.chosen.symbols, {});
    if (shown == view::images) keys = {"app", "image"};
    if (shown == view::symbols)
      keys = details ? arguments{"image", "symbol", "address"} : arguments{"image", "symbol"};
    style.threshold =
        threshold_.empty() ? (shown == view::tree ? 0.5 : 0) : parse_threshold(threshold_);
  }

  bool symbols_ = false;
  bool call_graph_ = false;
  bool statistics_ = false;
  std::string tree_;
  std::string threshold_;
  arguments sort_keys_;
};

}  // namespace opcore::tools
