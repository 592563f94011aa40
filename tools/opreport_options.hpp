#pragma once

#include <fmt/ranges.h>

#include <opcore/oprofile/table_options.hpp>
#include <opcore/reports/call_tree.hpp>

#include "input_flags.hpp"

namespace opcore::tools {

/// What `opreport` was asked for, checked.
struct report_options {
  /// The first three are OProfile's.
  enum class view : std::uint8_t {
    images,
    symbols,
    call_graph,
    groups,
    inclusive,
    tree,
    statistics,
    probes
  };

  profile_input input;
  std::optional<profile_input> baseline;  ///< The old side of a differential.
  oprofile::xml_title title;
  view shown = view::images;
  bool as_xml = false;
  std::string output;
  oprofile::table_options style;
  tree_options tree;
  arguments keys;
  bool is_live = false;
  granularity needs = granularity::flat();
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
    declare_input(flags, input);
    declare_presentation(flags, input);
    const auto sides = oprofile::specification::parse(flags.parse(given));
    choose_view();
    check_combination(sides.size() == 2);
    for (const std::string& each : style.sort)
      choose(each, {oprofile::sort_keys.begin(), oprofile::sort_keys.end()}, "a sort key");
    // Only --stats and --live show the command in the other formats, to the one who asks.
    if (style.format != table_format::json) input.keeps_arguments = true;
    input.filter.functions.may_be_absent = sides.size() == 2;
    if (sides.size() == 2) baseline.emplace(input).specify(sides.front());
    input.specify(sides.back());
    title = {fmt::format("opreport {} ", fmt::join(given, " ")), options_for_xml()};
    needs.builds = style.details || as_xml || is_live;
    policy().add_needs(needs);
    input.filter.add_needs(needs);
    style.merged = oprofile::merging::parse(input.merged);
    uses_stacks = needs.stacks || shown == view::call_graph || shown == view::tree ||
                  shown == view::inclusive;
    needs.stacks = uses_stacks || shown >= view::statistics;
  }

  [[nodiscard]] decltype(by::keys("")) policy() const {
    return by::keys(fmt::to_string(fmt::join(keys, ",")));
  }

 private:
  enum class output_format : std::uint8_t { text, csv, json, xml };

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> options_for_xml() const {
    const function_filter& symbols = style.blocks.empty() ? input.filter.functions : style.blocks;
    const auto list = [](const arguments& words) { return fmt::to_string(fmt::join(words, ",")); };
    const auto if_set = [](bool is_set) { return is_set ? "true" : ""; };
    std::vector<std::pair<std::string, std::string>> all{
        {"session", input.asked.text()},
        {"debuginfo", if_set(style.source_lines)},
        {"details", if_set(style.details)},
        {"excludedependent", if_set(input.filter.only_applications)},
        {"merge", list(input.merged)},
        {"includesymbols", list(symbols.included)},
        {"excludesymbols", list(symbols.excluded)},
        {"imagepath", list(input.search.image_paths)}};
    std::erase_if(all, [](const auto& each) { return each.second.empty(); });
    return all;
  }

  void declare_views(command_line& flags) {
    flags.flag("-l,--symbols", symbols_, "One row for each function");
    flags.flag("--inclusive", inclusive_, "With -l: each function's cost with all that it calls");
    flags.flag("-d,--details", style.details, "Also one row for each sampled address");
    flags.flag("-c,--callgraph", call_graph_, "Each function with its callers and callees");
    flags.flag("--tree", tree_,
               "The call tree; --tree=bottom-up starts from the functions that ran");
    flags.option("--focus", "FUNCTION", tree.focus,
                 "With --tree: only what it calls, or with bottom-up only its callers");
    flags.option(
        "--depth", "N",
        [this](const std::string& text) { tree.depth = parse_count(text, "a depth"); },
        "With --tree: only N levels");
    flags.flag("--no-fold", no_fold_,
               "With --tree: keep all inlined library frames, and those above main");
    flags.list("--group-by", "KEYS", keys,
               fmt::format("{}:INTERVAL", fmt::join(by::key_names, ",")));
    flags.flag("--stats", statistics_, "What was recorded, lost and left unnamed");
    flags.flag("--probes", probes_, "Exact calls and latencies, from operf --probe");
    flags.flag("--live", is_live, "Follow a growing recording, as top does");
    declare_function_filters(flags, input);
    flags.threshold("-t,--threshold", threshold_,
                    "Hide rows under this share (default 0; 0.5 for --tree)");
  }

  void declare_style(command_line& flags) {
    flags.choice("--format", "FORMAT", format_, {"text", "csv", "json", "xml"}, "a format",
                 "text (the default), csv, json or xml");
    flags.flag(
        "-X,--xml", [this] { format_ = output_format::xml; }, "OProfile's XML");
    flags.option("-o,--output-file", "FILE", output, "Write to FILE");
    flags.flag("--confidence", style.confidence, "Add a 95% interval for each share");
    flags.flag("-g,--debug-info", style.source_lines,
               "Add each function's file and line, or in a tree that of each call");
    flags.flag("-w,--show-address", style.addresses, "Add each function's address");
    flags.flag("-a,--accumulated", style.accumulated, "Add running totals");
    flags.flag("-f,--long-filenames", style.full_paths, "Show full paths");
    flags.flag(
        "-n,--no-header", [this] { style.header = false; }, "Leave out the header");
    flags.flag("-%,--global-percent", style.global_percent,
               "Nested rows are shares of all samples");
    flags.list("-s,--sort", "KEYS", style.sort,
               fmt::to_string(fmt::join(oprofile::sort_keys, ",")));
    flags.flag("-r,--reverse-sort", style.reversed, "Reverse the order");
  }

  void choose_view() {
    const std::array asked{call_graph_, style.details, !tree_.empty(), !keys.empty() && !probes_,
                           statistics_, probes_,       inclusive_};
    if (std::ranges::count(asked, true) > 1)
      throw error{
          "-c, -d, --inclusive, --tree, --group-by, --stats and --probes are different reports", "",
          "Ask for one at a time."};
    if (symbols_ || style.details || format_ == output_format::xml) shown = view::symbols;
    if (call_graph_) shown = view::call_graph;
    if (!keys.empty()) shown = view::groups;
    if (inclusive_) shown = view::inclusive;
    if (statistics_) shown = view::statistics;
    if (probes_) shown = view::probes;
    if (is_live && shown == view::images) {
      shown = view::groups;
      keys = {"app", "image", "symbol"};
    }
    if (!tree_.empty()) {
      shown = view::tree;
      if (tree_ != "true")
        tree.direction = tree_direction(choose(tree_, {"top-down", "bottom-up"}, "a direction"));
    }
    style.addresses = style.addresses || style.details;
    if (shown == view::call_graph || shown == view::inclusive)
      style.blocks = std::exchange(input.filter.functions, {});
    if (shown == view::images) keys = {"app", "image"};
    if (shown == view::symbols)
      keys = style.details ? arguments{"image", "symbol", "address"} : arguments{"image", "symbol"};
    tree.threshold = style.threshold = threshold_.value_or(shown == view::tree ? 0.5 : 0);
    tree.call_sites = style.source_lines;
    tree.folds_library = format_ == output_format::text && !no_fold_;
    as_xml = format_ == output_format::xml;
    if (!as_xml) style.format = table_format(format_);
  }

  void check_combination(bool is_differential) const {
    if (shown != view::tree && (!tree.focus.empty() || tree.depth != 0 || no_fold_))
      throw error{"--focus, --depth and --no-fold shape a tree", "", "Add --tree."};
    if (is_live && ((shown != view::symbols && shown != view::groups) || is_differential ||
                    format_ != output_format::text || !output.empty()))
      throw error{"--live shows one table, as text on standard output", "",
                  "Choose its columns with -l or --group-by."};
    if (shown == view::images && (style.source_lines || style.addresses || style.accumulated ||
                                  std::ranges::count(style.sort, "vma") != 0))
      throw error{"-g, -w, -a and -s vma are meaningless without --symbols", "", "Add -l."};
    if (as_xml && (style.accumulated || style.global_percent || shown > view::call_graph))
      throw error{"--xml has only the counts of -l, -d and -c", "",
                  "Leave out -a, -%, --tree, --group-by, --stats and --probes."};
    if (shown == view::symbols && !style.details && style.global_percent)
      throw error{"--global-percent is meaningless with -l, which has no nested rows", "",
                  "Add -d or -c, or leave it out."};
    if (is_differential &&
        (shown != view::symbols || style.details || format_ != output_format::text))
      throw error{"a differential profile is a text table of functions", "",
                  "Use -l, without -c, -d or another format."};
    const bool is_grid = !as_xml && (format_ != output_format::text || shown > view::call_graph);
    const bool has_columns =
        (style.source_lines && shown != view::tree && shown != view::inclusive) ||
        (style.addresses && !style.details) || style.accumulated;
    if (is_grid && (has_columns || !style.sort.empty() || !input.merged.empty()))
      warn({"-g, -w, -a, -s and -m shape only OProfile's tables, and are ignored here",
            "Choose the columns with --group-by."});
    if (as_xml && !style.sort.empty()) warn({"--sort is ignored with --xml"});
  }

  bool symbols_ = false;
  bool inclusive_ = false;
  bool no_fold_ = false;
  bool call_graph_ = false;
  bool statistics_ = false;
  bool probes_ = false;
  std::string tree_;
  std::optional<double> threshold_;
  output_format format_ = output_format::text;
};

}  // namespace opcore::tools
