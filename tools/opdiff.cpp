#include <opcore/formats/detail/flame/diff_writer.hpp>
#include <opcore/formats/detail/json_writer.hpp>

#include "opdiff_options.hpp"

namespace opcore::tools {
namespace {

enum exit_status : std::uint8_t { passed = 0, slower = 1, trouble = 2 };

/// Reads every run, and gives the warnings. One that many runs share is told once.
std::vector<notice> read_runs(const diff_options& options, detail::run_set& runs) {
  std::vector<notice> warnings;
  std::map<std::string, std::size_t> first_run_by_remedy;
  std::size_t number = 0;
  for (const std::size_t side : {0U, 1U}) {
    for (const std::string& run : options.sides.at(side)) {
      const auto loaded = options.input_for(run).load({.stacks = true}, false);
      runs.add(*loaded, run, side);
      ++number;
      for (const notice& each : loaded->warnings())
        if (first_run_by_remedy.try_emplace(each.remedy, number).first->second == number)
          warnings.push_back({"in " + run + ": " + each.text, each.remedy});
    }
    first_run_by_remedy.clear();
  }
  std::ranges::move(runs.align(), std::back_inserter(warnings));
  if (number == 2)
    warnings.push_back(
        {"with one run a side, machine noise is assumed and not measured, so only large changes "
         "get a verdict",
         "Record several runs of each side, in turns; five is a good number."});
  return warnings;
}

detail::json json_head(const diff_options& options, const event& measured,
                       const std::vector<notice>& warnings) {
  using detail::json;
  json head{{"event", detail::json_text(measured.name)},
            {"unit", detail::unit_name(measured.unit)},
            {"base", json::array()},
            {"new", json::array()},
            {"warnings", json::array()}};
  for (const std::size_t side : {0U, 1U})
    for (const std::string& run : options.sides.at(side))
      head[side == 0 ? "base" : "new"].push_back(detail::json_text(run));
  for (const notice& each : warnings)
    head["warnings"].push_back(
        {{"text", detail::json_text(each.text)}, {"remedy", detail::json_text(each.remedy)}});
  return head;
}

exit_status compare(const diff_options& options) {
  using format = diff_options::output_format;
  // Finding the runs protects them from the output.
  for (const auto& side : options.sides)
    for (const std::string& run : side) std::ignore = options.input_for(run);
  detail::text_sink out{options.output};
  detail::run_set runs;
  const std::vector<notice> warnings = read_runs(options, runs);
  const detail::diff_report found{runs};
  switch (options.format) {
    case format::text: detail::write_diff_text(out, found, options.least_share); break;
    case format::csv: detail::write_csv(out, detail::diff_grid(found)); break;
    case format::svg: detail::write_diff_flame_graph(out, found); break;
    case format::json:
      detail::write_json(out, detail::diff_grid(found),
                         json_head(options, runs.measured(), warnings));
  }
  out.finish();
  std::ranges::for_each(warnings, warn);
  if (runs.is_folded() && is_change(found.found.shift.outcome))
    note(
        {"folded stacks do not say how fast they were sampled, so another rate looks like a common "
         "shift",
         "If the rates differ, compare the recordings themselves."});
  if (!options.fail_above) return passed;

  constexpr std::size_t most_named = 5;
  auto failures = found.regressions(*options.fail_above, options.least_share);
  if (failures.empty()) return passed;
  if (const std::size_t count = failures.size(); count > most_named) {
    failures.resize(most_named);
    failures.push_back(fmt::format("and {} more", count - most_named));
  }
  note({fmt::format("slower by more than {}%: {}", *options.fail_above,
                    detail::join(failures, "; "))});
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
