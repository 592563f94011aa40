#include <fmt/format.h>

#include <opcore/oprofile/gprof.hpp>

#include "input_flags.hpp"

namespace opcore::tools {

int opgprof(const arguments& given) {
  profile_input input;
  std::string path = "gmon.out";
  double threshold = 0;
  command_line flags{
      "opgprof [FLAGS] [SPECIFICATION]",
      "Writes one binary's samples and arcs for gprof. Its \"calls\" are samples, except "
      "for functions that were probed.",
      "  opgprof ./program && gprof ./program gmon.out\n  opgprof -o libz.gmon '*/libz.so*'"};
  flags.option("-o,--output-filename", "FILE", path, "Write to FILE (default gmon.out)");
  flags.threshold("-t,--threshold", threshold,
                  "Leave out the samples of functions under this share");
  declare_input(flags, input);
  input.specify(flags.parse(given));

  const output out{path};
  const dataset data = input.load(granularity::only_stacks(), inlined_frames::hidden);
  const oprofile::gmon_calls calls = oprofile::write_gmon(out, data, input.asked, threshold);
  if (calls.has_counts)
    note({"gprof's \"calls\" are counts for the probed functions, and samples for the others"});
  if (calls.left_out != 0)
    warn({fmt::format("{} counted calls came from other binaries, which gprof cannot show",
                      calls.left_out),
          "opreport --probes has them all."});
  print_trust(data, false);
  return 0;
}

}  // namespace opcore::tools
