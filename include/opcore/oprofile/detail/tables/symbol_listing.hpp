#pragma once

#include <opcore/oprofile/detail/tables/symbol_summary.hpp>

namespace opcore::detail {

/// The entries that a table shows, in order, and what their shares are of.
struct symbol_listing {
  std::vector<const symbol_entry*> entries;
  tallies total;  ///< Of all that `chosen` keeps, also those under the threshold.

  symbol_listing(const symbol_summary& symbols, const symbol_order& order, naming& names,
                 double threshold, const function_filter& chosen = {}) {
    for (const symbol_entry& each : symbols.entries) {
      if (!chosen.keeps(names, each.function)) continue;
      entries.push_back(&each);
      total += each.amount;
    }
    std::erase_if(
        entries, [&](const symbol_entry* each) { return !each->amount.reaches(threshold, total); });
    std::ranges::sort(entries, [&](const symbol_entry* a, const symbol_entry* b) {
      return order.before(*a, names, *b, names);
    });
  }
};

}  // namespace opcore::detail
