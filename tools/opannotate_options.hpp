#pragma once

#include <opcore/reports/detail/annotate/annotator.hpp>
#include <opcore_disasm/disassemblers.hpp>

#include "profile_input.hpp"

namespace opcore::tools {

/// What `opannotate` was asked for, checked.
struct annotate_options {
  profile_input input;
  detail::annotation_request request;
  detail::source_search sources;
  detail::x86_syntax syntax = detail::x86_syntax::att;
  arguments objdump_words;
  std::string output_dir;
  bool as_json = false;
  std::optional<bool> extras;

  explicit annotate_options(const arguments& given) {
    command_line flags{"opannotate [FLAGS] [SPECIFICATION]",
                       "Shows source lines or instructions with the samples that fell on them.",
                       "  opannotate --source\n  opannotate --assembly --source -i main\n"
                       "  opannotate -s -b /build/project -d ~/project --output-dir annotated"};
    declare_views(flags);
    declare_filters(flags);
    input.declare(flags);
    input.declare_presentation(flags);
    const arguments words = flags.parse(given);
    check();
    read_objdump_words();
    input.specify(words);
    sources.root = input.search.root;
    std::erase_if(input.merged, [](const std::string& axis) {
      return axis.starts_with("lib");
    });  // They always are.
  }

 private:
  void declare_views(command_line& flags) {
    flags.flag("-s,--source", request.source, "Annotate source files");
    flags.flag("-a,--assembly", request.assembly,
               "Annotate instructions; with -s, under their lines");
    flags.option("-o,--output-dir", "DIR", output_dir,
                 "Write each annotated source file below DIR");
    flags.list("-d,--search-dirs", "DIRS", sources.search_dirs,
               "Look for sources below these folders");
    flags.list("-b,--base-dirs", "DIRS", sources.base_dirs,
               "First cut these from the recorded paths");
    flags.option(
        "--syntax", "SYNTAX",
        [this](const std::string& name) {
          syntax = detail::x86_syntax(
              detail::choose(name, std::array<std::string_view, 2>{"att", "intel"}, "a syntax"));
        },
        "For x86: att (the default) or intel");
    flags.option(
        "--objdump-params", "WORDS",
        [this](std::string_view words) {
          while (!detail::trim(words).empty()) objdump_words.emplace_back(detail::take_word(words));
        },
        "'-M intel' or '-M att'; objdump is not run");
    flags.option(
        "--format", "FORMAT",
        [this](const std::string& name) {
          as_json = detail::choose(name, std::array<std::string_view, 2>{"text", "json"},
                                   "a format") != 0;
        },
        "text (the default) or json");
    flags.flag(
        "--no-extras", [this] { extras = false; },
        "Only what OProfile prints: no loops, inlining, summary, colours or arrows");
    flags.flag(
        "--extras", [this] { extras = true; },
        "Add those even when one of OProfile's sessions goes to a file or pipe");
  }

  void declare_filters(command_line& flags) {
    flags.list("--include-file", "GLOBS", sources.included, "Only these source files or folders");
    flags.list("--exclude-file", "GLOBS", sources.excluded, "Not these source files or folders");
    flags.list("-i,--include-symbols", "NAMES", input.chosen.symbols.included,
               "Annotate only these functions (names or globs)");
    flags.list("-e,--exclude-symbols", "NAMES", input.chosen.symbols.excluded,
               "Annotate all but these functions");
    flags.flag("-x,--exclude-dependent", input.chosen.only_applications, "Annotate no libraries");
    flags.option(
        "-t,--threshold", "PERCENT",
        [this](const std::string& text) { request.threshold = parse_threshold(text); },
        "Hide files, or with -a functions, under this share");
  }

  void check() const {
    if (!request.source && !request.assembly)
      throw error{"you must specify at least --source or --assembly", "",
                  "Give both to see each line above its instructions."};
    if (request.assembly && !output_dir.empty())
      throw error{"--output-dir is meaningless with --assembly", "",
                  "Redirect the output instead."};
    if (as_json && !output_dir.empty())
      throw error{"--output-dir is meaningless with --format=json", "",
                  "Redirect the output instead."};
    if (!sources.base_dirs.empty() && sources.search_dirs.empty())
      throw error{
          "--base-dirs is useless unless you specify an alternative source location with "
          "--search-dirs",
          "", "Add --search-dirs DIR."};
    if (request.assembly && !(sources.included.empty() && sources.excluded.empty()))
      throw error{"--include-file and --exclude-file are meaningless with --assembly", "",
                  "Choose functions with -i and -e."};
    if (!request.assembly && !objdump_words.empty())
      throw error{"--objdump-params is meaningless without --assembly", "", "Add --assembly."};
  }

  void read_objdump_words() {
    for (auto next = objdump_words.begin(); next != objdump_words.end(); ++next) {
      std::string word = *next;
      if ((word == "-M" || word == "--disassembler-options") && next + 1 != objdump_words.end())
        word = "-M" + *++next;
      if (word.starts_with("--disassembler-options="))
        word = "-M" + word.substr(word.find('=') + 1);
      if (!word.starts_with("-M")) {
        ignore(word);
        continue;
      }
      for (const std::string& option : detail::split_list(word.substr(2))) {
        if (option == "intel" || option == "att") {
          syntax = option == "intel" ? detail::x86_syntax::intel : detail::x86_syntax::att;
        } else {
          ignore("-M " + option);
        }
      }
    }
  }

  static void ignore(const std::string& word) {
    warn({"'" + word + "' in --objdump-params is ignored",
          "opannotate has its own disassembler, which takes '-M intel' and '-M att'."});
  }
};

}  // namespace opcore::tools
