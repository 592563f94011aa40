#include <opcore/output/folded_writer.hpp>

#include "html_export.hpp"
#include "profile_input.hpp"

namespace opcore::tools {

int opexport(const arguments& given) {
  profile_input input;
  std::string format = "folded";
  std::string output;
  command_line flags{"opexport [FLAGS] [SPECIFICATION]",
                     "Writes a profile in a format that other programs read.",
                     "  opexport --format=folded -o stacks.txt\n  opexport --format=folded --input "
                     "perf.data --where comm=worker"};
  flags.option("--format", "FORMAT", format, "folded (the default)");
  flags.option("-o,--output-file", "FILE", output, "Write to FILE");
  input.declare(flags);
  input.declare_presentation(flags);
  const arguments words = flags.parse(given);
  detail::choose(format, std::array<std::string_view, 2>{"folded", "html"}, "a format");
  input.specify(words);
  if (format == "html") {
    export_html(input, output);
    return 0;
  }

  detail::text_sink out{output};
  const auto loaded = input.load({.stacks = true}, true);
  const auto& events = loaded->covered().by_event;
  if (!events.empty())
    detail::write_folded(out, loaded->samples(), events.begin()->first, loaded->names());
  out.finish();
  if (events.size() > 1)
    warn({"folded stacks hold one event, so only " + loaded->catalog()[events.begin()->first].name +
              " was written",
          "Choose another with --where event=NAME."});
  tell_trust(*loaded, true);
  return 0;
}

}  // namespace opcore::tools
