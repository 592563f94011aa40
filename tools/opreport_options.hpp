#pragma once

#include <opcore/oprofile/detail/layout.hpp>
#include <opcore/oprofile/detail/symbol_summary.hpp>
#include <opcore/reports/call_tree.hpp>

#include "profile_input.hpp"

namespace opcore::tools {

enum class output_format : std::uint8_t { text, csv, json, xml };

/// What `opreport` was asked for, checked.
struct report_options {
  /// The first three are OProfile's.
  enum class view : std::uint8_t { images, symbols, call_graph, groups, tree, statistics, probes };

  profile_input input;
  std::optional<profile_input> baseline;  ///< The old side of a differential.
  std::string title;
  view shown = view::images;
  output_format format = output_format::text;
  std::string output;
  detail::layout style;
  detail::symbol_order order;
  detail::symbol_filter blocks;
  detail::call_tree::direction direction{};
  arguments keys;
  bool details = false;
  bool is_live = false;
  detail::distinctions needs;
  bool uses_stacks = false;

  explicit report_options(const arguments& given) {
    command_line flags{
        "opreport [FLAGS] [SPECIFICATION]",
        "Shows where the samples of a profile fell. With no flags: by program and library.",
        "  opreport -l\n  opreport --tree -t 2\n  opreport --group-by comm,symbol --where "
        "mode=user --format csv\n"
        "  opreport -l --input perf.data\n  opreport -cgf | gprof2dot -f oprofile | dot -Tpng -o "
        "graph.png"};
    declare_views(flags);
    declare_style(flags);
    input.declare(flags);
    input.declare_presentation(flags);
    const auto sides = detail::specification::parse(flags.parse(given));
    choose_view();
    check_combination(sides.size() == 2);
    order = {sort_keys_, style.reversed, style.full_paths};
    // Only --stats and --live show the command in the other formats, to the one who asks.
    if (format != output_format::json) input.keeps_arguments = true;
    input.chosen.symbols.may_be_absent = sides.size() == 2;
    if (sides.size() == 2) baseline.emplace(input).specify(sides.front());
    input.specify(sides.back());
    title = "opreport " + detail::join(given, " ") + " ";
    for (const std::string& name : keys) needs.add(detail::key::parse(name));
    input.chosen.add_needs(needs);
    input.merges_builds = !details && !needs.addresses && format != output_format::xml;
    uses_stacks = needs.stacks || shown == view::call_graph || shown == view::tree;
    needs.stacks = uses_stacks || shown >= view::statistics;
  }

  /// What an XML report says of how it was made.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> for_xml() const {
    const detail::symbol_filter& symbols = blocks.empty() ? input.chosen.symbols : blocks;
    const auto if_set = [](bool is_set) { return is_set ? "true" : ""; };
    std::vector<std::pair<std::string, std::string>> all{
        {"session", input.chosen.asked.text()},
        {"debuginfo", if_set(style.source_lines)},
        {"details", if_set(details)},
        {"excludedependent", if_set(input.chosen.only_applications)},
        {"merge", detail::join(input.merged, ",")},
        {"includesymbols", detail::join(symbols.included, ",")},
        {"excludesymbols", detail::join(symbols.excluded, ",")},
        {"imagepath", detail::join(input.search.image_paths, ",")}};
    std::erase_if(all, [](const auto& each) { return each.second.empty(); });
    return all;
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
    flags.flag("--probes", probes_, "Exact calls and latencies, from operf --probe");
    flags.flag("--live", is_live, "Follow a growing recording, as top does");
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
              name, std::array<std::string_view, 4>{"text", "csv", "json", "xml"}, "a format"));
        },
        "text (the default), csv, json or xml");
    flags.flag(
        "-X,--xml", [this] { format = output_format::xml; }, "OProfile's XML");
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
    const std::array asked{call_graph_, details, !tree_.empty(), !keys.empty() && !probes_,
                           statistics_, probes_};
    if (std::ranges::count(asked, true) > 1)
      throw error{"-c, -d, --tree, --group-by, --stats and --probes are different reports", "",
                  "Ask for one at a time."};
    if (symbols_ || details || format == output_format::xml) shown = view::symbols;
    if (call_graph_) shown = view::call_graph;
    if (!keys.empty()) shown = view::groups;
    if (statistics_) shown = view::statistics;
    if (probes_) shown = view::probes;
    if (is_live && shown == view::images) {
      shown = view::groups;
      keys = {"app", "image", "symbol"};
    }
    if (!tree_.empty()) {
      shown = view::tree;
      const std::array<std::string_view, 2> directions{"top-down", "bottom-up"};
      direction = detail::call_tree::direction(
          tree_ == "true" ? 0 : detail::choose(tree_, directions, "a direction"));
    }
    style.addresses = style.addresses || details;
    if (shown == view::call_graph) blocks = std::exchange(input.chosen.symbols, {});
    if (shown == view::images) keys = {"app", "image"};
    if (shown == view::symbols)
      keys = details ? arguments{"image", "symbol", "address"} : arguments{"image", "symbol"};
    style.threshold =
        threshold_.empty() ? (shown == view::tree ? 0.5 : 0) : parse_threshold(threshold_);
  }

  void check_combination(bool is_differential) const {
    const bool is_xml = format == output_format::xml;
    if (is_live && ((shown != view::symbols && shown != view::groups) || is_differential ||
                    format != output_format::text || !output.empty()))
      throw error{"--live shows one table, as text on standard output", "",
                  "Choose its columns with -l or --group-by."};
    if (shown == view::images && (style.source_lines || style.addresses || style.accumulated ||
                                  std::ranges::count(sort_keys_, "vma") != 0))
      throw error{"-g, -w, -a and -s vma are meaningless without --symbols", "", "Add -l."};
    if (is_xml && (style.accumulated || style.global_percent || shown > view::call_graph))
      throw error{"--xml has only the counts of -l, -d and -c", "",
                  "Leave out -a, -%, --tree, --group-by, --stats and --probes."};
    if (shown == view::symbols && !details && style.global_percent)
      throw error{"--global-percent is meaningless with -l, which has no nested rows", "",
                  "Add -d or -c, or leave it out."};
    if (is_differential && (shown != view::symbols || details || format != output_format::text))
      throw error{"a differential profile is a text table of functions", "",
                  "Use -l, without -c, -d or another format."};
    const bool is_grid = !is_xml && (format != output_format::text || shown > view::call_graph);
    const bool has_columns = (style.source_lines && shown != view::tree) ||
                             (style.addresses && !details) || style.accumulated;
    if (is_grid && (has_columns || !sort_keys_.empty() || !input.merged.empty()))
      warn({"-g, -w, -a, -s and -m shape only OProfile's tables, and are ignored here",
            "Choose the columns with --group-by."});
    if (is_xml && !sort_keys_.empty()) warn({"--sort is ignored with --xml"});
  }

  bool symbols_ = false;
  bool call_graph_ = false;
  bool statistics_ = false;
  bool probes_ = false;
  std::string tree_;
  std::string threshold_;
  arguments sort_keys_;
};

}  // namespace opcore::tools
