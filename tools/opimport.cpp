#include <fmt/format.h>

#include <opcore/formats/recording.hpp>
#include <opcore/oprofile/archive.hpp>
#include <opcore/symbols/symbolizer.hpp>

#include "input_flags.hpp"

namespace opcore::tools {

int opimport(const arguments& given) {
  profile_input input;
  std::string abi;
  std::string output;
  bool is_forced = false;
  command_line flags{
      "opimport [FLAGS] INPUT... -o FILE",
      "Converts any readable profile into an opcore recording, with its function names.",
      "  opimport perf.data -o run.opcore\n  opimport old/oprofile_data -o old.opcore\n  opimport "
      "--abi session/abi -o NATIVE_FILE SAMPLE_FILE"};
  flags.option("-o,--output", "FILE", output, "Write to FILE");
  flags.option("-a,--abi", "FILE", abi,
               "Instead, rewrite one of OProfile's sample files from this layout");
  flags.flag("-f,--force", is_forced, "With --abi: even if the layout is this machine's");
  declare_input(flags, input, false);
  const arguments words = flags.parse(given);
  if (output.empty()) throw error{"no output file was given", "", "Add -o FILE."};
  if (output == "-") output = "/dev/stdout";
  if (!abi.empty()) {
    if (words.size() != 1)
      throw error{"--abi converts exactly one sample file", "", "Name it after the flags."};
    if (!oprofile::convert_sample_file(words[0], abi, output, is_forced))
      note({"skipped " + words[0] + ": JIT objects need no conversion"});
    return 0;
  }
  arguments items;
  for (const std::string& word : words)
    (word.find(':') != std::string::npos && !names_a_file(word) ? items : input.inputs)
        .push_back(word);
  input.specify(items);
  profile source = input.open(true);
  symbolizer symbols{input.search};
  const std::uint64_t count = write_recording(output, source, symbols, input.whole_filter());
  warn_all(source.catalog().warnings);
  note({fmt::format("{} sample{} in {}", count, count == 1 ? "" : "s", output)});
  return 0;
}

}  // namespace opcore::tools
