#include <fmt/ranges.h>

#include <opcore/formats/exports.hpp>
#include <opcore/formats/tables.hpp>

#include "opdiff_options.hpp"

namespace opcore::tools {
namespace {

enum exit_status : std::uint8_t { passed = 0, slower = 1, trouble = 2 };

exit_status compare(const diff_options& options) {
  // Finding the runs protects them from the output.
  for (const auto& side : options.sides)
    for (const std::string& run : side) std::ignore = options.input_for(run);
  const output out{options.output};
  diff_runs runs;
  for (const diff_side side : {diff_side::base, diff_side::changed})
    for (const std::string& run : options.sides.at(static_cast<std::size_t>(side)))
      runs.add(side,
               options.input_for(run).load(granularity::only_stacks(), inlined_frames::hidden),
               run);
  const diff_report found = runs.compare();
  if (options.format == diff_options::output_format::svg) {
    write_diff_flame_graph(out, found);
  } else if (options.format == diff_options::output_format::markdown) {
    write_diff_markdown(out, found, options.least_share);
  } else {
    write_diff(out, found, table_format(options.format), options.least_share);
  }
  warn_all(found.warnings);
  if (found.caution) note(*found.caution);
  if (!options.fail_above) return passed;

  constexpr std::size_t most_named = 5;
  auto failures = found.regressions(*options.fail_above, options.least_share);
  if (failures.empty()) return passed;
  if (const std::size_t count = failures.size(); count > most_named) {
    failures.resize(most_named);
    failures.push_back(fmt::format("and {} more", count - most_named));
  }
  note({fmt::format("{} by more than {}%: {}", name_of(verdict::slower, found.measured.unit),
                    *options.fail_above, fmt::join(failures, "; "))});
  return slower;
}

}  // namespace

// Status 1 means "slower" here, so no failure may reach main.
int opdiff(const arguments& given) {
  try {
    return compare(diff_options{given});
  } catch (const error& failure) {
    report(failure);
  } catch (const std::bad_alloc&) {
    report(error{"out of memory", "", "Compare shorter runs."});
  } catch (const std::exception& failure) {
    report(error{failure.what()});
  }
  return trouble;
}

}  // namespace opcore::tools
