#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/oprofile/detail/archive_plan.hpp>
#include <opcore/symbols/file_symbols.hpp>

#include "profile_input.hpp"

namespace opcore::tools {

int oparchive(const arguments& given) {
  profile_input input;
  std::string archive;
  bool only_lists = false;
  command_line flags{
      "oparchive [FLAGS] [SPECIFICATION]",
      "Bundles a profile with its binaries and debug files, for use on another machine.",
      "  oparchive -o bundle\n  opreport -l archive:bundle\n  oparchive --input perf.data -o "
      "bundle"};
  flags.option("-o,--output-directory", "DIR", archive, "Make the archive in DIR");
  flags.flag("-l,--list-files", only_lists, "Only list the files that it would be made from");
  flags.flag("-x,--exclude-dependent", input.chosen.only_applications,
             "Leave out libraries and the kernel");
  input.declare(flags);
  const arguments words = flags.parse(given);
  if (archive.empty() && !only_lists)
    throw error{"no output directory was given", "",
                "Add --output-directory DIR, or --list-files."};
  if (detail::absolute_path(archive) == "/")
    throw error{"an archive in / would overwrite the system's own files", "", "Choose a folder."};
  if (std::ranges::count(input.inputs, "-") != 0)
    throw error{"standard input cannot be archived", "", "Save it with opimport - -o FILE first."};
  input.specify(words);
  const std::string own_sessions =
      only_lists ? "" : detail::absolute_path(archive + detail::system_session_dir);
  for (const std::string& each : input.inputs)
    if (!own_sessions.empty() && detail::absolute_path(each).starts_with(own_sessions + "/"))
      throw error{"holds the profile that is to be archived", archive,
                  "Choose another output directory."};

  const auto symbols = std::make_shared<detail::file_symbols>(input.search);
  const auto loaded = input.load({.stacks = true, .threads = true, .cpus = true}, false, symbols);
  detail::archive_plan plan;
  plan.add_images(*loaded, symbols->images());
  const auto sessions = detail::archive_plan::sessions_of(input.inputs);
  arguments names;
  std::set<std::string> copied;  // OProfile's sessions keep their files.
  for (const auto& [name, parts] : sessions) {
    names.push_back(name);
    if (parts.size() == 1 && detail::is_directory(parts[0])) copied.insert(parts[0]);
  }
  const auto is_copied = [&](const std::string& path) { return copied.contains(path); };
  for (const std::string& each : input.inputs)
    if (is_copied(each)) plan.add_oprofile_session(each, *loaded);
  if (only_lists) {
    detail::text_sink out;
    for (const auto& each : plan.items) out.print("{}\n", detail::printable(each.source));
    for (const std::string& each : input.inputs)
      if (!is_copied(each)) out.print("{}\n", detail::printable(detail::absolute_path(each)));
    out.finish();
  } else {
    const detail::output_folder top{archive, detail::missing_folders::create};
    plan.check_places(top, names);
    const detail::output_folder samples = detail::archive_plan::samples_folder(top);
    for (const auto& [name, parts] : sessions) {
      const bool is_recording = !is_copied(parts[0]);
      if (is_recording) {
        profile_input part = input;
        part.inputs = parts;
        detail::staged_file out{samples, detail::recording_name(name),
                                detail::file_content::recording, 0600};
        write_recording(part, out);
      }
      detail::archive_plan::clear_session(samples, name, is_recording);
    }
    plan.copy_to(top);
    const std::string which = names == arguments{"current"}
                                  ? ""
                                  : " " + detail::shell_word("session:" + detail::join(names, ","));
    note({"Report on it with: opreport -l " + detail::shell_word("archive:" + archive) + which});
  }
  std::ranges::for_each(plan.warnings, warn);
  return 0;
}

}  // namespace opcore::tools
