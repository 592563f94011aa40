#include "profile_input.hpp"

#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/import/open.hpp>
#include <opcore/symbols/file_symbols.hpp>
#include <opcore/symbols/smart_name.hpp>
#include <opcore_disasm/instruction_effects.hpp>

namespace opcore::tools {
namespace {

/// A session's name that starts with a dot or a slash is a path.
arguments find_inputs(const std::string& session_dir, const std::string& name) {
  if (name.starts_with('.') || name.starts_with('/')) return {name};
  if (arguments parts = detail::session_parts(session_dir, name); !parts.empty()) return parts;
  throw error{"there is no recording of the session '" + name + "'", session_dir,
              detail::exists("perf.data")
                  ? "To read the perf.data here, add --input perf.data."
                  : "Make one with 'operf COMMAND', or name one with --input or --session-dir."};
}

void protect_inputs(const arguments& inputs, const search_paths& search) {
  using detail::protected_files;
  for (const std::string& each : inputs) {
    protect_input(each, protected_files::profile);
    for (const auto& part : detail::perf_data::parts_beside(each))
      protected_files::add(part.second, protected_files::profile);
    if (!detail::is_directory(each)) continue;
    for (const std::string& part : detail::files_below(each))
      protected_files::add(each + "/" + part, protected_files::profile);
    protected_files::add(each + "/../../abi", protected_files::input);
  }
  for (const std::string& each : {search.kallsyms, search.vmlinux})
    protected_files::add(each, protected_files::input);
}

void protect_images(const catalog& catalog, const search_paths& search) {
  using detail::protected_files;
  for (std::size_t i = 0; i < catalog.image_count(); ++i) {
    const image& each = catalog[image_id(i)];
    if (each.pid != 0 && catalog.info.format != "opcore")
      protected_files::add(fmt::format("/tmp/perf-{}.map", each.pid), protected_files::input);
    if (each.kind == image_kind::file && each.path.starts_with('/'))
      protected_files::add(search.root + each.path, protected_files::binary);
  }
}

}  // namespace

void profile_input::declare(command_line& flags, bool verbose_takes_list) {
  flags.repeated(
      "--input", "PATH", inputs,
      "Read this file, session or folder of recordings; - is standard input (repeatable)");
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
  flags.option("--vmlinux", "FILE", search.vmlinux,
               "Take the kernel's names, lines and code from FILE");
  flags.flag("--debuginfod", search.debuginfod,
             "Fetch debug files from the servers in DEBUGINFOD_URLS");
  const std::string instead = "warnings are always shown, and opreport --stats gives the details";
  flags.obsolete("-V,--verbose", verbose_takes_list ? "LIST" : "", instead);
}

void profile_input::declare_presentation(command_line& flags) {
  keeps_arguments = false;
  flags.flag("--arguments", keeps_arguments,
             "Keep the command's arguments, which exports and JSON otherwise leave out");
  flags.list("-m,--merge", "AXES", merged, "Add up over cpu, tid, tgid, lib, unitmask or all");
  flags.flag(
      "--inline", [this] { inlines = true; }, "Show inlined functions as frames of their own");
  flags.flag(
      "--no-inline", [this] { inlines = false; },
      "Charge inlined code to the function that holds it");
  flags.option(
      "-D,--demangle", "STYLE",
      [this](const std::string& style) {
        names = demangling(
            detail::choose(style, std::array<std::string_view, 3>{"none", "normal", "smart"},
                           "a style of demangling"));
      },
      "none, normal (the default), or smart: without the standard library's defaults");
}

void profile_input::specify(const arguments& words) {
  const auto sides = detail::specification::parse(words);
  if (sides.size() != 1)
    throw error{"this tool does not compare profiles", "", "Use opreport -l { OLD } { NEW }."};
  specify(sides[0]);
}

void profile_input::specify(const detail::specification& asked) {
  chosen.asked = asked;
  detail::raise_file_limit();
  for (const std::string& folder :
       search.root.empty() ? search.image_paths : arguments{search.root})
    if (!detail::is_directory(folder) && asked.values("archive").empty())
      throw error{"is not a folder", folder, "Check --root and --image-path."};
  const bool names_sessions = !asked.values("session").empty() || !asked.values("archive").empty();
  if (names_sessions && !inputs.empty()) {
    if (inputs.size() > 1 || !detail::is_directory(inputs[0]) || !asked.values("archive").empty())
      throw error{"--input cannot be mixed with archive:, or with session: unless it is one folder",
                  "", "Name every profile in the same way."};
    session_dir = inputs[0] + (detail::is_archive(inputs[0]) ? detail::system_session_dir : "");
    inputs.clear();
  }
  for (const std::string& archive : asked.values("archive")) {
    if (!detail::is_archive(archive))
      throw error{"is not an archive", archive, "Name a folder that oparchive has made."};
    session_dir = archive + detail::system_session_dir;
    search.root = archive;
  }
  if (inputs.empty()) {
    if (session_dir.empty()) session_dir = detail::default_session_dir();
    for (const std::string& name : asked.sessions())
      std::ranges::move(find_inputs(session_dir, name), std::back_inserter(inputs));
    if (inputs.empty()) throw error{"session-exclude: leaves no session", "", "Exclude fewer."};
  }
  for (const std::string& each : std::exchange(inputs, {}))
    std::ranges::move(detail::resolve_input(each), std::back_inserter(inputs));
  protect_inputs(inputs, search);
  // Whatever is found in an archive is checked against the recording, so all can be searched.
  reader_search = search;
  for (const std::string& each : inputs) {
    const std::string archive = detail::archive_of(each);
    if (search.root.empty()) search.root = archive;
    if (!archive.empty() && archive != detail::absolute_path(search.root))
      search.image_paths.push_back(archive);
  }
}

detail::separation profile_input::unmerged() const {
  constexpr std::array<std::string_view, 7> axes{"cpu",     "tid",      "tgid", "lib",
                                                 "library", "unitmask", "all"};
  for (const std::string& each : merged) detail::choose(each, axes, "something to merge");
  const auto keeps = [&](const char* axis) {
    return std::ranges::count(merged, axis) + std::ranges::count(merged, "all") == 0;
  };
  const detail::separation kept{keeps("cpu"), keeps("tgid"), keeps("tgid") && keeps("tid"),
                                keeps("lib") && keeps("library"), keeps("unitmask")};
  if (!kept.libraries && chosen.only_applications)
    throw error{"--exclude-dependent leaves no libraries to merge", "",
                "Leave out -x or --merge=lib."};
  return kept;
}

profile profile_input::open(bool with_stacks) const {
  return open_all(inputs, {with_stacks, reader_search, keeps_arguments, decode_effect});
}

std::unique_ptr<detail::loaded_profile> profile_input::load(
    detail::distinctions needs, bool inlines_by_default,
    std::shared_ptr<detail::file_symbols> symbols) const {
  const detail::separation kept = unmerged();
  chosen.add_needs(needs);
  needs.lines = needs.lines || inlines.value_or(inlines_by_default);
  if (!symbols) symbols = std::make_shared<detail::file_symbols>(search);
  auto loaded = std::make_unique<detail::loaded_profile>(open(needs.stacks), symbols,
                                                         inlines.value_or(inlines_by_default));
  loaded->names().merges_builds = merges_builds && inputs.size() > 1;
  symbols->prefetch(loaded->catalog());
  if (names == demangling::none)
    loaded->names().demangle = [](std::string_view name) { return std::string{name}; };
  if (names == demangling::smart)
    loaded->names().demangle = [](std::string_view name) {
      return detail::smart_name::of(demangle(name));
    };
  // A selection remembers its verdicts by id, so each reading gets a fresh copy.
  loaded->read(detail::selection{chosen}, needs, kept);
  protect_images(loaded->catalog(), search);
  return loaded;
}

void protect_input(const std::string& path, const char* role) {
  detail::protected_files::add(path == "-" ? "/dev/stdin" : path, role);
}

std::function<void(const std::string&)> quoted_in(detail::text_sink& out) {
  return [&out](const std::string& source) {
    detail::protected_files::add(source, detail::protected_files::source);
    out.quote(source);
  };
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
  if (uses_stacks && loaded.covered().entries != 0)
    note(detail::describe_stacks(loaded.catalog(), loaded.covered()));
}

}  // namespace opcore::tools
