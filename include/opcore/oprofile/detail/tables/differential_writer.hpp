#pragma once

#include <opcore/oprofile/detail/tables/differential.hpp>
#include <opcore/oprofile/detail/tables/symbol_rows.hpp>

namespace opcore::detail {

/// Writes `opreport -l { OLD } { NEW }`.
inline void write_differential(text_sink& out, const differential& changed,
                               const differential::side& after, const layout& style) {
  symbol_rows rows{out, after.columns, after.names, style, {}};
  for (const differential::row& each : changed.rows) rows.make_room_for(*each.entry, *each.names);
  rows.write_titles(true);
  tallies running;
  for (const differential::row& each : changed.rows) {
    std::vector<std::string> changes(after.columns.size(), each.is_gone ? "---" : "+++");
    for (std::size_t i = 0; i < each.changes.size(); ++i) {
      const double change = each.changes[i];
      changes[i] =
          change == 0
              ? percent_text(0)
              : fmt::format(fmt::runtime(std::abs(change) > 0.001 ? "{:+7.4f}" : "{:+7.1e}"),
                            change);
    }
    rows.write_change(*each.entry, *each.names, each.is_gone ? nullptr : &after.symbols.total,
                      running, changes);
  }
}

}  // namespace opcore::detail
