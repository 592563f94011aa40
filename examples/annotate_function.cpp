// Prints a function's instructions with their samples: annotate_function PROFILE FUNCTION
#include <fmt/format.h>

#include <opcore/opcore.hpp>
#include <opcore_disasm/disassemblers.hpp>
#include <range/v3/view/filter.hpp>

int main(int count, char** words) try {
  if (count != 3) throw opcore::error{"usage: annotate_function PROFILE FUNCTION"};
  const opcore::dataset data = opcore::load(opcore::open(words[1]), opcore::symbolizer{});
  auto chosen = data | ranges::views::filter(opcore::where(std::string{"symbol="} + words[2]));
  const opcore::annotation made = opcore::annotate(chosen, opcore::combined_disassembler{});

  for (const opcore::listed_image& image : made.images)
    for (const opcore::code_listing& code : image.listings)
      for (const opcore::listed_instruction& each : code.instructions)
        fmt::print("{:6} {:8x}  {}\n", each.amount[0].samples, each.address.value,
                   each.decoded.text);
  for (const opcore::notice& each : made.warnings) fmt::print(stderr, "warning: {}\n", each.text);
  return 0;
} catch (const opcore::error& failure) {
  fmt::print(stderr, "{}\n{}\n", failure.what(), failure.remedy());
  return 1;
}
