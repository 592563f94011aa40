#pragma once

#include <opcore/oprofile/detail/tables/symbol_summary.hpp>

namespace opcore::detail {

/// OProfile's differential profile: how each function's share changed between two profiles.
struct differential {
  struct side {
    const symbol_summary& symbols;
    const column_set& columns;
    naming& names;
  };

  struct row {
    const symbol_entry* entry = nullptr;  ///< The new one, if there is one.
    naming* names = nullptr;              ///< Of the profile that `entry` is from.
    bool is_gone = false;
    /// In percent of the old share, for each class. Empty if only one profile has the function.
    std::vector<double> changes{};
  };

  std::vector<row> rows;

  /// Rows that changed by less than `threshold` percent are left out.
  differential(const side& before, const side& after, const symbol_order& order, double threshold) {
    check_columns(before.columns, after.columns);
    std::multimap<identity, const symbol_entry*> old;
    for (const symbol_entry* each : by_address(before))
      old.emplace(identity_of(*each, before.names), each);
    for (const symbol_entry* each : by_address(after)) {
      const identity wanted = identity_of(*each, after.names);
      const auto match = old.lower_bound(wanted);
      if (match == old.end() || match->first != wanted) {
        rows.push_back({each, &after.names});
        continue;
      }
      std::vector<double> changes;
      for (std::size_t i = 0; i < after.columns.size(); ++i) {
        const double was = match->second->amount[i].percent_of(before.symbols.total[i]);
        changes.push_back(
            was == 0 ? 0 : 100 * (each->amount[i].percent_of(after.symbols.total[i]) - was) / was);
      }
      old.erase(match);
      if (std::ranges::any_of(changes,
                              [&](double change) { return std::abs(change) >= threshold; }))
        rows.push_back({each, &after.names, false, std::move(changes)});
    }
    for (const auto& each : old) rows.push_back({each.second, &before.names, true});
    std::ranges::stable_sort(rows, [&](const row& a, const row& b) {
      return order.before(*a.entry, *a.names, *b.entry, *b.names);
    });
  }

 private:
  using identity = std::array<std::string, 3>;

  /// Images go by their labels, so that anonymous code pairs up whatever its process and address.
  static identity identity_of(const symbol_entry& entry, naming& names) {
    const function& named = names[entry.function];
    const bool is_own_app = entry.app == names.images.path(named.image);
    return {is_own_app ? "" : names[entry.app], names[names.images.label(named.image)],
            names[named.linkage_name]};
  }

  /// Functions of one name pair up in the order of their addresses.
  static std::vector<const symbol_entry*> by_address(const side& of) {
    std::vector<const symbol_entry*> entries;
    for (const symbol_entry& each : of.symbols.entries) entries.push_back(&each);
    std::ranges::stable_sort(
        entries, {}, [&](const symbol_entry* each) { return of.names[each->function].address; });
    return entries;
  }

  static void check_columns(const column_set& before, const column_set& after) {
    const auto spelled = [](const column_set& of) {
      std::vector<std::string> events;
      for (std::size_t i = 0; i < of.size(); ++i)
        events.push_back(fmt::format("{}:{}", of.event_of(i).name, of.event_of(i).period));
      return join(events, ",");
    };
    if (spelled(before) != spelled(after))
      throw error{
          "the two profiles have different classes: " + spelled(before) + " and " + spelled(after),
          "",
          "Each needs the same events and counts, in one order. Choose one with event:, and add up "
          "threads and CPUs with --merge."};
  }
};

}  // namespace opcore::detail
