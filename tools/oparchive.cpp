#include <opcore/oprofile/archive.hpp>

#include "input_flags.hpp"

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
  flags.flag("-x,--exclude-dependent", input.filter.only_applications,
             "Leave out libraries and the kernel");
  declare_input(flags, input);
  const arguments words = flags.parse(given);
  if (archive.empty() && !only_lists)
    throw error{"no output directory was given", "",
                "Add --output-directory DIR, or --list-files."};
  if (std::ranges::count(input.inputs, "-") != 0)
    throw error{"standard input cannot be archived", "", "Save it with opimport - -o FILE first."};
  input.specify(words);
  if (only_lists) {
    warn_all(oprofile::list_archive("-", input));
  } else {
    const oprofile::archive_result made = oprofile::write_archive(archive, input);
    note({"Report on it with: opreport -l " + made.specification});
    warn_all(made.warnings);
  }
  return 0;
}

}  // namespace opcore::tools
