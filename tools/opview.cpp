#include <opcore/formats/browser.hpp>
#include <opcore_disasm/disassemblers.hpp>

#include "input_flags.hpp"

namespace opcore::tools {

int opview(const arguments& given) {
  profile_input input;
  browser_options options;
  x86_syntax syntax = x86_syntax::att;
  command_line flags{
      "opview [FLAGS] [SPECIFICATION]",
      "Browses a profile in the terminal: functions, callers, the call tree, a flame "
      "graph, source and assembly. It follows a growing recording. ? lists its keys.",
      "  opview\n  opview --input perf.data\n  opview --where 'comm=worker*'"};
  declare_function_filters(flags, input);
  declare_sources(flags, options.sources, syntax);
  declare_input(flags, input);
  declare_presentation(flags, input);
  input.specify(flags.parse(given));
  input.keeps_arguments = true;
  combined_disassembler decoder{syntax};
  options.decoder = decoder;
  options.sources.root = input.search.root;
  options.inlines = std::exchange(input.inlines, {}).value_or(inlined_frames::hidden);
  options.watched = input.inputs;
  const granularity needs{.cpus = false, .cmdlines = false};
  warn_all(browse([&](inlined_frames inlines) { return input.load(needs, inlines); }, options));
  return 0;
}

}  // namespace opcore::tools
