#include <opcore/formats/detail/recording_writer.hpp>
#include <opcore/sources/oprofile/sample_file.hpp>
#include <opcore/symbols/file_symbols.hpp>

#include "profile_input.hpp"

namespace opcore::tools {
namespace {

namespace oprofile = detail::oprofile;

template <class Parse>
auto parse_file(const std::string& path, Parse parse) try {
  return parse(detail::input_file{path}.read_all());
} catch (const detail::malformed& damage) {
  throw error{damage.cause(), path,
              "Give a sample file, and with --abi the 'abi' file of its session."};
}

/// OProfile's use: one sample file, from another machine's layout to this one's.
void import_sample_file(const std::string& path, const std::string& abi_path,
                        const std::string& output, bool is_forced) {
  const oprofile::abi layout = parse_file(abi_path, oprofile::abi::parse);
  if (layout == oprofile::abi::native() && !is_forced)
    throw error{"the input ABI is identical to the native one, so no conversion is necessary", "",
                "Use --force to convert all the same."};
  if (path.ends_with(".jo")) return note({"skipped " + path + ": JIT objects need no conversion"});
  const auto content = parse_file(
      path, [&](detail::bytes data) { return oprofile::sample_file::parse(data, layout); });
  for (const std::string& each : {path, abi_path})
    protect_input(each, detail::protected_files::input);
  detail::staged_file out{output, detail::file_content::recording, 0666};
  out.write(content.encode());
  out.publish();
}

}  // namespace

std::uint64_t write_recording(const profile_input& input, detail::staged_file& out) {
  profile source = input.open(true);
  detail::file_symbols symbols{input.search};
  const std::uint64_t count = detail::convert(source, symbols, input.chosen, out);
  out.publish();
  std::ranges::for_each(source.catalog().warnings, warn);
  return count;
}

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
  input.declare(flags, false);
  const arguments words = flags.parse(given);
  if (output.empty()) throw error{"no output file was given", "", "Add -o FILE."};
  if (output == "-") output = "/dev/stdout";
  if (!abi.empty()) {
    if (words.size() != 1)
      throw error{"--abi converts exactly one sample file", "", "Name it after the flags."};
    import_sample_file(words[0], abi, output, is_forced);
    return 0;
  }
  arguments items;
  for (const std::string& word : words)
    (word.find(':') != std::string::npos && !detail::exists(word) ? items : input.inputs)
        .push_back(word);
  input.specify(items);
  detail::staged_file out{output, detail::file_content::recording, 0600};
  note({fmt::format("{} in {}", detail::quantity(write_recording(input, out), "sample"), output)});
  return 0;
}

}  // namespace opcore::tools
