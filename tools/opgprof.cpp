#include <opcore/analysis/detail/chosen_calls.hpp>
#include <opcore/oprofile/detail/gmon_writer.hpp>
#include <opcore/symbols/file_symbols.hpp>

#include "profile_input.hpp"

namespace opcore::tools {

int opgprof(const arguments& given) {
  profile_input input;
  std::string output = "gmon.out";
  double threshold = 0;
  command_line flags{
      "opgprof [FLAGS] [SPECIFICATION]",
      "Writes one binary's samples and arcs for gprof. Its \"calls\" are samples, except "
      "for functions that were probed.",
      "  opgprof ./program && gprof ./program gmon.out\n  opgprof -o libz.gmon '*/libz.so*'"};
  flags.option("-o,--output-filename", "FILE", output, "Write to FILE (default gmon.out)");
  flags.option(
      "-t,--threshold", "PERCENT",
      [&](const std::string& text) { threshold = parse_threshold(text); },
      "Leave out the samples of functions under this share");
  input.declare(flags);
  input.specify(flags.parse(given));

  detail::text_sink out{output};
  const auto symbols = std::make_shared<detail::file_symbols>(input.search);
  const auto loaded = input.load({.stacks = true}, false, symbols);
  const auto calls = detail::chosen_calls(*loaded, input.chosen);
  const image& owner = detail::gprof_data::choose_image(loaded->samples(), calls, loaded->catalog(),
                                                        input.chosen.asked);
  detail::binary* code = symbols->images().open(owner);
  if (code == nullptr) {
    const notice why = symbols->explain_missing_lines(owner).value_or(
        notice{"it is not a file", "Name a program or a library."});
    throw error{why.text, owner.path, why.remedy};
  }
  const auto address_of = [&](frame place) -> std::optional<std::uint64_t> {
    const auto at = code->elf().to_address(place.offset);
    return at ? std::optional{at->value} : std::nullopt;
  };
  detail::gprof_data data{loaded->samples(), loaded->arcs(), owner.id, address_of, threshold};
  const std::uint64_t left_out = data.use_counts(calls, loaded->names(), owner.id, address_of);
  detail::write_gmon(out, data, code->elf().is_64_bit());
  out.finish();
  if (!calls.empty())
    note({"gprof's \"calls\" are counts for the probed functions, and samples for the others"});
  if (left_out != 0)
    warn({fmt::format("{} counted calls came from other binaries, which gprof cannot show",
                      left_out),
          "opreport --probes has them all."});
  tell_trust(*loaded, false);
  return 0;
}

}  // namespace opcore::tools
