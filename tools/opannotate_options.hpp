#pragma once

#include <opcore/oprofile/annotation.hpp>
#include <opcore_disasm/disassemblers.hpp>
#include <sstream>

#include "input_flags.hpp"

namespace opcore::tools {

/// What `opannotate` was asked for, checked.
struct opannotate_options {
  profile_input input;
  annotate_options request{.source = false, .assembly = false};
  oprofile::annotation_output form;
  x86_syntax syntax = x86_syntax::att;
  std::optional<bool> extras;

  explicit opannotate_options(const arguments& given) : form{.command = given} {
    command_line flags{"opannotate [FLAGS] [SPECIFICATION]",
                       "Shows source lines or instructions with the samples that fell on them.",
                       "  opannotate --source\n  opannotate --assembly --source -i main\n"
                       "  opannotate -s -b /build/project -d ~/project --output-dir annotated"};
    declare_views(flags);
    declare_filters(flags);
    declare_input(flags, input);
    declare_presentation(flags, input);
    const arguments words = flags.parse(given);
    check();
    read_objdump_words();
    input.specify(words);
    request.sources.root = input.search.root;
    std::erase_if(input.merged, [](const std::string& axis) {
      return axis.starts_with("lib");
    });  // They always are.
  }

 private:
  void declare_views(command_line& flags) {
    flags.flag("-s,--source", request.source, "Annotate source files");
    flags.flag("-a,--assembly", request.assembly,
               "Annotate instructions; with -s, under their lines");
    flags.option("-o,--output-dir", "DIR", form.folder,
                 "Write each annotated source file below DIR");
    declare_sources(flags, request.sources, syntax);
    flags.option(
        "--objdump-params", "WORDS",
        [this](const std::string& text) {
          std::istringstream words{text};
          for (std::string word; words >> word;) form.objdump_words.push_back(word);
        },
        "'-M intel' or '-M att'; objdump is not run");
    flags.choice("--format", "FORMAT", form.as_json, {"text", "json"}, "a format",
                 "text (the default) or json");
    flags.flag(
        "--no-extras", [this] { extras = false; },
        "Only what OProfile prints: no calls, loops, inlining, summary, colours or arrows");
    flags.flag(
        "--extras", [this] { extras = true; },
        "Add those even when one of OProfile's sessions goes to a file or pipe");
  }

  void declare_filters(command_line& flags) {
    flags.list("--include-file", "GLOBS", request.sources.included,
               "Only these source files or folders");
    flags.list("--exclude-file", "GLOBS", request.sources.excluded,
               "Not these source files or folders");
    flags.list("-i,--include-symbols", "NAMES", request.functions.included,
               "Annotate only these functions (names or globs)");
    flags.list("-e,--exclude-symbols", "NAMES", request.functions.excluded,
               "Annotate all but these functions");
    flags.flag("-x,--exclude-dependent", input.filter.only_applications, "Annotate no libraries");
    flags.threshold("-t,--threshold", request.threshold,
                    "Hide files, or with -a functions, under this share");
  }

  void check() const {
    if (!request.source && !request.assembly)
      throw error{"you must specify at least --source or --assembly", "",
                  "Give both to see each line above its instructions."};
    if (request.assembly && !form.folder.empty())
      throw error{"--output-dir is meaningless with --assembly", "",
                  "Redirect the output instead."};
    if (form.as_json && !form.folder.empty())
      throw error{"--output-dir is meaningless with --format=json", "",
                  "Redirect the output instead."};
    if (!request.sources.base_dirs.empty() && request.sources.search_dirs.empty())
      throw error{
          "--base-dirs is useless unless you specify an alternative source location with "
          "--search-dirs",
          "", "Add --search-dirs DIR."};
    if (request.assembly && !(request.sources.included.empty() && request.sources.excluded.empty()))
      throw error{"--include-file and --exclude-file are meaningless with --assembly", "",
                  "Choose functions with -i and -e."};
    if (!request.assembly && !form.objdump_words.empty())
      throw error{"--objdump-params is meaningless without --assembly", "", "Add --assembly."};
  }

  void read_objdump_words() {
    for (auto next = form.objdump_words.begin(); next != form.objdump_words.end(); ++next) {
      std::string word = *next;
      if ((word == "-M" || word == "--disassembler-options") &&
          next + 1 != form.objdump_words.end())
        word = "-M" + *++next;
      if (word.starts_with("--disassembler-options="))
        word = "-M" + word.substr(word.find('=') + 1);
      if (!word.starts_with("-M")) {
        ignore(word);
        continue;
      }
      std::istringstream options{word.substr(2)};
      for (std::string option; std::getline(options, option, ',');) {
        if (option == "intel" || option == "att") {
          syntax = option == "intel" ? x86_syntax::intel : x86_syntax::att;
        } else if (!option.empty()) {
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
