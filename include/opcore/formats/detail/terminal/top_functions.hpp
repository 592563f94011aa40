#pragma once

#include <opcore/analysis/detail/loaded_profile.hpp>
#include <opcore/oprofile/detail/symbol_rows.hpp>

namespace opcore::detail {

/// A few short lines on the heaviest functions of the first event.
inline std::string top_functions(loaded_profile& loaded, const palette& colours) {
  constexpr std::size_t most_rows = 8;
  constexpr std::size_t longest_name = 70;
  resolver& names = loaded.names();
  const symbol_summary symbols{loaded.samples(), classes{loaded.catalog(), loaded.samples()}, names,
                               false};
  auto listed = symbol_listing{symbols, {}, names, 0.5}.entries;
  listed.resize(std::min(listed.size(), most_rows));
  std::string text;
  for (const symbol_entry* each : listed) {
    const double share = each->amount[0].percent_of(symbols.total[0]);
    const std::string& name = names.name_of(each->function);
    text += fmt::format(
        "  {}  {}{}  {}\n", colours.heat(share, fmt::format("{:5.1f}%", share)),
        printable(name.substr(0, longest_name)), name.size() > longest_name ? "..." : "",
        colours.dim(layout{}.path(names[names.label_of(names[each->function].image)])));
  }
  return text;
}

}  // namespace opcore::detail
