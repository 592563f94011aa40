#pragma once

#include <opcore/reports/detail/columns.hpp>

namespace opcore::detail {

/// A function within one application: a row of `opreport -l`, or a node of the call graph.
struct symbol_entry {
  text_id app{};
  function_id function{};
  tallies amount{};                                                 ///< Its own samples.
  std::map<std::uint64_t, std::pair<frame_id, tallies>> details{};  ///< The same, by address.
};

/// Samples by application and function.
class symbol_summary {
 public:
  symbol_summary(std::span<const sample_view> samples, const classes& columns, resolver& names,
                 bool with_details) {
    for (const sample_view& each : samples) {
      symbol_entry& entry = entries[position_of(columns.app_of(each, each.image().id),
                                                names.innermost(leaf_of(each)))];
      columns.add(entry.amount, each);
      columns.add(total, each);
      if (!with_details) continue;
      auto& [place, amount] = entry.details[names.address_of(leaf_of(each))];
      place = leaf_of(each);
      columns.add(amount, each);
    }
  }

  /// Adds an entry without samples if there is none.
  std::uint32_t position_of(text_id app, function_id function) {
    const auto [entry, is_new] =
        positions_.try_emplace(pack(app, function), static_cast<std::uint32_t>(entries.size()));
    if (is_new) entries.push_back({app, function});
    return entry->second;
  }

  std::vector<symbol_entry> entries;
  tallies total;

 private:
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> positions_;
};

/// OProfile's order for symbols: the keys that were asked for, then the others.
class symbol_order {
 public:
  enum class key : std::uint8_t { sample, image, app, symbol, debug, vma };
  static constexpr std::array<std::string_view, 6> names{"sample", "image", "app-name",
                                                         "symbol", "debug", "vma"};

  symbol_order() : symbol_order{{}, false, false} {}
  symbol_order(const std::vector<std::string>& asked, bool reversed, bool by_full_path)
      : reversed_{reversed}, by_full_path_{by_full_path} {
    for (const std::string& each : asked) keys_.push_back(key(choose(each, names, "a sort key")));
    // Source lines cost a read of the DWARF, so they break no ties unless they were asked for.
    keys_.insert(keys_.end(), {key::sample, key::image, key::app, key::symbol, key::vma});
  }

  /// Each entry comes with the names of its profile.
  bool before(const symbol_entry& a, resolver& a_names, const symbol_entry& b,
              resolver& b_names) const {
    for (const key each : keys_) {
      const auto order = each == key::sample ? rank(a.amount, b.amount)
                                             : value(each, a, a_names) <=> value(each, b, b_names);
      if (std::is_neq(order)) return std::is_lt(order) != reversed_;
    }
    return false;
  }

 private:
  std::pair<std::string_view, std::uint64_t> value(key by, const symbol_entry& of,
                                                   resolver& text) const {
    const auto path = [&](text_id id) {
      return by_full_path_ ? std::string_view{text[id]} : base_name(text[id]);
    };
    switch (by) {
      case key::image: return {path(text.path_of(text[of.function].image)), 0};
      case key::app: return {path(of.app), 0};
      case key::symbol: return {text.title_of(of.function), 0};
      case key::vma: return {"", text[of.function].address.value};
      default: return {path(text.origin_of(of.function).file), text.origin_of(of.function).line};
    }
  }

  std::vector<key> keys_;
  bool reversed_;
  bool by_full_path_;
};

}  // namespace opcore::detail
