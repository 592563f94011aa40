#pragma once

#include <opcore/oprofile/input.hpp>
#include <opcore/reports/annotation.hpp>
#include <opcore_disasm/disassemblers.hpp>
#include <opcore_disasm/instruction_effects.hpp>

#include "tools.hpp"

// What all tools that read a profile have in common.
namespace opcore::tools {

using oprofile::profile_input;

/// The flags that find a profile, its samples and its binaries. OProfile's `-V` takes a list in all
/// tools but one.
inline void declare_input(command_line& flags, profile_input& input,
                          bool verbose_takes_list = true) {
  input.decoder = decode_effect;
  input.keeps_arguments = true;
  flags.repeated(
      "--input", "PATH", input.inputs,
      "Read this file, session or folder of recordings; - is standard input (repeatable)");
  flags.option("--session-dir", "DIR", input.session_dir,
               "Read the session in DIR (default ./oprofile_data)");
  flags.option(
      "--where", "KEY=GLOB",
      [&input](const std::string& text) { input.filter.conditions.emplace_back(text); },
      "Keep samples that match, or with != those that do not (repeatable)");
  flags.option("-R,--root", "DIR", input.search.root, "Look for the recorded binaries below DIR");
  flags.list("-p,--image-path", "DIRS", input.search.image_paths,
             "Search these folders for binaries and debug files");
  flags.option("--kallsyms", "FILE", input.search.kallsyms,
               "Name kernel code from this copy of /proc/kallsyms");
  flags.option("--vmlinux", "FILE", input.search.vmlinux,
               "Take the kernel's names, lines and code from FILE");
  flags.flag("--debuginfod", input.search.debuginfod,
             "Fetch debug files from the servers in DEBUGINFOD_URLS");
  const std::string instead = "warnings are always shown, and opreport --stats gives the details";
  flags.obsolete("-V,--verbose", verbose_takes_list ? "LIST" : "", instead);
}

/// The flags for how a report names and groups what it shows. No writer sees the command's
/// arguments unless `--arguments` is given.
inline void declare_presentation(command_line& flags, profile_input& input) {
  input.keeps_arguments = false;
  flags.flag("--arguments", input.keeps_arguments,
             "Keep the command's arguments, which exports and JSON otherwise leave out");
  flags.list("-m,--merge", "AXES", input.merged,
             "Add up over cpu, tid, tgid, lib, unitmask or all");
  flags.flag(
      "--inline", [&input] { input.inlines = inlined_frames::shown; },
      "Show inlined functions as frames of their own");
  flags.flag(
      "--no-inline", [&input] { input.inlines = inlined_frames::hidden; },
      "Charge inlined code to the function that holds it");
  flags.choice("-D,--demangle", "STYLE", input.names, {"none", "normal", "smart", "short"},
               "a style of demangling",
               "none, normal, short, or smart: without the standard library's defaults. By default "
               "names are short where people read them, and else normal");
  flags.list("--own", "GLOBS", input.own,
             "The sources or images that are your own code (default: all but the system's)");
}

/// The flags that choose samples by the function that was running.
inline void declare_function_filters(command_line& flags, profile_input& input) {
  flags.list("-i,--include-symbols", "NAMES", input.filter.functions.included,
             "Only these functions (names or globs)");
  flags.list("-e,--exclude-symbols", "NAMES", input.filter.functions.excluded,
             "Not these functions");
  flags.flag("-x,--exclude-dependent", input.filter.only_applications,
             "Leave out libraries and the kernel");
}

/// The flags that find source files, and say how instructions are written.
inline void declare_sources(command_line& flags, source_search& sources, x86_syntax& syntax) {
  flags.list("-d,--search-dirs", "DIRS", sources.search_dirs,
             "Look for sources below these folders");
  flags.list("-b,--base-dirs", "DIRS", sources.base_dirs,
             "First cut these from the recorded paths");
  flags.choice("--syntax", "SYNTAX", syntax, {"att", "intel"}, "a syntax",
               "For x86: att (the default) or intel");
}

inline void warn_all(const std::vector<notice>& all) {
  for (const notice& each : all) warn(each);
}

/// The warnings, and for a report on stacks how many of them are complete.
inline void print_trust(const dataset& data, bool uses_stacks) {
  warn_all(data.warnings());
  if (const auto summary = uses_stacks ? data.stack_summary() : std::nullopt) note(*summary);
}

}  // namespace opcore::tools
