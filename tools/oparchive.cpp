#include <opcore/archive_plan.hpp>
#include <opcore/output/text_sink.hpp>
#include <opcore/symbols/symbolizer.hpp>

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

  const auto symbols = std::make_shared<symbolizer>(input.search);
  const auto loaded = input.load({.stacks = true, .threads = true, .cpus = true}, false, symbols);
  detail::archive_plan plan;
  plan.add_images(*loaded, detail::images_of(*symbols));
  const bool is_oprofile = std::ranges::all_of(input.inputs, detail::is_directory);
  for (const std::string& each : is_oprofile ? input.inputs : arguments{})
    plan.add_oprofile_session(each, *loaded);
  if (only_lists) {
    detail::text_sink out;
    for (const auto& each : plan.items) out.print("{}\n", detail::printable(each.source));
    for (const std::string& each : is_oprofile ? arguments{} : input.inputs)
      out.print("{}\n", detail::printable(detail::absolute_path(each)));
    out.finish();
  } else {
    plan.copy_to(archive);
    if (!is_oprofile)
      write_recording(input, detail::archive_plan::make_room(
                                 archive, detail::session_file(detail::system_session_dir)));
    note({"Report on it with: opreport -l " + detail::shell_word("archive:" + archive)});
  }
  std::ranges::for_each(plan.warnings, warn);
  return 0;
}

}  // namespace opcore::tools
