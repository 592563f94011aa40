#pragma once

#include <opcore/analysis/policies.hpp>
#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/formats/tables.hpp>

namespace opcore::detail {

/// Like `by::symbol`, but keeps apart the functions that share a name, and has their short names.
struct by_function {
  detail::key chosen;

  [[nodiscard]] std::size_t key(const sample_view& taken) const {
    const auto found = chosen.function_in(taken);
    return found ? index(*found) + 1 : 0;
  }
  [[nodiscard]] std::string label(const sample_view& taken) const {
    const auto found = chosen.function_in(taken);
    return found ? naming_of(taken).shown.of(*found) : "";
  }
};

/// The heaviest rows of the first event, each as a share and two labels.
template <class Keep>
grid overview_grid(const dataset& data, const by_key& first, key::field function,
                   std::vector<grid::column> titles, std::size_t most_rows, Keep keep) {
  constexpr double least_percent = 0.5;
  // A short name depends on all the others.
  for (const sample_view& each : data) std::ignore = key{function}.function_in(each);
  const table rows = aggregate(data, first & by_function{{function}});
  grid shown{std::move(titles)};
  for (const row& each : rows)
    if (each.event == rows[0].event && each.percent() >= least_percent && keep(each) &&
        shown.rows.size() < most_rows)
      shown.rows.push_back({each.percent(), each.labels[0], each.labels[1]});
  return shown;
}

/// A line for each event that is an estimate.
inline std::string estimated_totals(const dataset& data) {
  std::string text;
  for (const auto& [id, sum] : contents_of(data).covered.by_event) {
    const event& measured = data.catalog()[id];
    if (!measured.states_error) continue;
    const double error = sum.error(unseen_bytes(data.catalog()));
    text += fmt::format("{:<12} {}{} in {}\n", printable(measured.name), amount_text(sum, measured),
                        error > 0 ? " +- " + weight_text(error, measured.unit, 2) : "",
                        quantity(sum.samples, "object"));
  }
  return text;
}

}  // namespace opcore::detail

OPCORE_API std::string opcore::overview(const dataset& data, int descriptor) {
  using namespace detail;
  using kind = grid::kind;
  const grid functions = overview_grid(
      data, by::image, key::field::symbol,
      {{"self %", kind::percent, 1}, {"image", kind::path}, {"function", kind::symbol}}, 8,
      [](const row& /*any*/) { return true; });
  const grid lines = overview_grid(
      data, by::own_line, key::field::own_symbol,
      {{"cost %", kind::percent, 1}, {"your line", kind::path}, {"function", kind::symbol}}, 5,
      [](const row& each) { return !each.labels[0].ends_with(']'); });
  std::string text = estimated_totals(data);
  for (const grid* each : {&functions, &lines})
    if (!each->rows.empty())
      text += aligned_text(*each, {.width = width_of_stream(descriptor)},
                           palette::for_stream(descriptor));
  return text;
}
