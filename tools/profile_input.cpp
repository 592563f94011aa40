#include "profile_input.hpp"

#include <opcore/open.hpp>
#include <opcore/symbols/symbolizer.hpp>

namespace opcore::tools {

void profile_input::declare(command_line& flags) {
  flags.repeated("--input", "PATH", inputs,
                 "Read this recording, perf.data or folded file; - is standard input (repeatable)");
  flags.option("--session-dir", "DIR", session_dir,
               "Read the session in DIR (default ./oprofile_data)");
  flags.option(
      "--where", "KEY=GLOB",
      [this](const std::string& text) { chosen.conditions.emplace_back(text); },
      "Keep samples that match, or with != those that do not (repeatable)");
  flags.option("-R,--root", "DIR", search.root, "Look for the recorded binaries below DIR");
  flags.list("-p,--image-path", "DIRS", search.image_paths,
             "Search these folders for binaries and debug files");
  flags.option("--kallsyms", "FILE", search.kallsyms,
               "Name kernel code from this copy of /proc/kallsyms");
  flags.flag("--debuginfod", search.debuginfod,
             "Fetch debug files from the servers in DEBUGINFOD_URLS");
  flags.flag(
      "--inline", [this] { inlines = true; }, "Show inlined functions as frames of their own");
  flags.flag(
      "--no-inline", [this] { inlines = false; },
      "Charge inlined code to the function that holds it");
  flags.option(
      "-D,--demangle", "STYLE",
      [this](const std::string& style) {
        demangles = detail::choose(style, std::array<std::string_view, 2>{"none", "normal"},
                                   "a style of demangling") != 0;
      },
      "none, or normal (the default)");
}

void profile_input::specify(const arguments& words) {
  for (const std::string& word : words) {
    if (!word.starts_with("session:"))
      throw error{"'" + word + "' is not a flag or session:NAME", "",
                  "Name a file with --input PATH, or an image with --where image=GLOB."};
    for (const std::string& name : detail::split_list(word.substr(word.find(':') + 1)))
      inputs.push_back(detail::session_file(
          session_dir.empty() ? detail::default_session_dir() : session_dir, name));
  }
  if (!inputs.empty()) return;
  inputs.push_back(
      detail::session_file(session_dir.empty() ? detail::default_session_dir() : session_dir));
  if (::access(inputs[0].c_str(), F_OK) != 0 && errno != EACCES)
    throw error{"there is no recording", inputs[0],
                detail::exists("perf.data")
                    ? "To read the perf.data here, add --input perf.data."
                    : "Make one with 'operf COMMAND', or name one with --input or --session-dir."};
}

std::unique_ptr<detail::loaded_profile> profile_input::load(
    detail::distinctions needs, bool inlines_by_default,
    std::shared_ptr<symbolizer> symbols) const {
  for (const std::string& folder :
       search.root.empty() ? search.image_paths : arguments{search.root})
    if (!detail::is_directory(folder))
      throw error{"is not a folder", folder, "Check --root and --image-path."};
  chosen.add_needs(needs);
  if (!symbols) symbols = std::make_shared<symbolizer>(search);
  auto loaded = std::make_unique<detail::loaded_profile>(
      open_all(inputs, {needs.stacks, search}), symbols, inlines.value_or(inlines_by_default));
  if (!demangles)
    loaded->names().demangle = [](std::string_view name) { return std::string{name}; };
  loaded->read(chosen, needs);
  return loaded;
}

double parse_threshold(const std::string& text) {
  const double value =
      detail::parse_decimal(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)))
          .value_or(-1);
  if (!(value >= 0 && value <= 100))
    throw error{"'" + text + "' is not a threshold", "",
                "Give a percentage from 0 to 100, such as 2.5."};
  return value;
}

void tell_trust(const detail::loaded_profile& loaded, bool uses_stacks) {
  for (const notice& each : loaded.warnings()) warn(each);
  if (uses_stacks && loaded.covered().samples != 0)
    note(detail::describe_stacks(loaded.catalog(), loaded.covered()));
}

}  // namespace opcore::tools
