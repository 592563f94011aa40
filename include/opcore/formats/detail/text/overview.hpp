#pragma once

#include <opcore/analysis/policies.hpp>
#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/formats/tables.hpp>

namespace opcore::detail {

/// The heaviest rows of the first event, each as a share and two labels.
template <class Keep>
grid overview_grid(const dataset& data, const table& rows, std::vector<grid::column> titles,
                   std::size_t most_rows, Keep keep) {
  constexpr double least_percent = 0.5;
  grid shown{std::move(titles)};
  for (const row& each : rows)
    if (each.event == rows[0].event && each.percent() >= least_percent && keep(each) &&
        shown.rows.size() < most_rows)
      shown.rows.push_back({each.percent(), each.labels[0], each.labels[1]});
  shorten_symbols(shown, naming_of(data));
  return shown;
}

}  // namespace opcore::detail

OPCORE_API std::string opcore::overview(const dataset& data, int descriptor) {
  using namespace detail;
  using kind = grid::kind;
  const grid functions = overview_grid(
      data, aggregate(data, by::image & by::symbol),
      {{"self %", kind::percent, 1}, {"image", kind::path}, {"function", kind::symbol}}, 8,
      [](const row& /*any*/) { return true; });
  const grid lines = overview_grid(
      data, aggregate(data, by::own_line & by::own_symbol),
      {{"cost %", kind::percent, 1}, {"your line", kind::path}, {"function", kind::symbol}}, 5,
      [](const row& each) { return !each.labels[0].ends_with(']'); });
  std::string text;
  for (const grid* each : {&functions, &lines})
    if (!each->rows.empty())
      text += aligned_text(*each, {.width = width_of_stream(descriptor)},
                           palette::for_stream(descriptor));
  return text;
}
