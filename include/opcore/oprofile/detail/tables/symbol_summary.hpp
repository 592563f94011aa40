#pragma once

#include <opcore/oprofile/detail/separated_profile.hpp>
#include <opcore/oprofile/table_options.hpp>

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
  symbol_summary(const separated_profile& profile, bool with_details) {
    const auto& [data, columns, applications, names] = profile;
    for (const sample_view& each : data) {
      symbol_entry& entry = entries[position_of(profile.app_of(each, each.image()),
                                                names.frames.innermost(leaf_of(each)))];
      columns.add(entry.amount, each);
      columns.add(total, each);
      if (!with_details) continue;
      auto& [place, amount] = entry.details[names.frames.address(leaf_of(each))];
      place = leaf_of(each);
      columns.add(amount, each);
    }
  }

  /// Adds an entry without samples if there is none.
  std::uint32_t position_of(text_id app, function_id function) {
    const auto [position, is_new] = positions_.insert(pack(app, function));
    if (is_new) entries.push_back({app, function});
    return position;
  }

  std::vector<symbol_entry> entries;
  tallies total;

 private:
  interner<std::uint64_t> positions_;
};

/// OProfile's order for symbols: the keys that were asked for, then the others.
class symbol_order {
 public:
  enum class key : std::uint8_t { sample, image, app, symbol, debug, vma };

  explicit symbol_order(const opcore::oprofile::table_options& style = {})
      : reversed_{style.reversed}, by_full_path_{style.full_paths} {
    for (const std::string& each : style.sort)
      keys_.push_back(key(choose(each, opcore::oprofile::sort_keys, "a sort key")));
    // Source lines cost a read of the DWARF, so they break no ties unless they were asked for.
    keys_.insert(keys_.end(), {key::sample, key::image, key::app, key::symbol, key::vma});
  }

  /// Each entry comes with the names of its profile.
  bool before(const symbol_entry& a, naming& a_names, const symbol_entry& b,
              naming& b_names) const {
    for (const key each : keys_) {
      const auto order = each == key::sample ? rank(a.amount, b.amount)
                                             : value(each, a, a_names) <=> value(each, b, b_names);
      if (std::is_neq(order)) return std::is_lt(order) != reversed_;
    }
    return false;
  }

 private:
  std::pair<std::string_view, std::uint64_t> value(key by, const symbol_entry& of,
                                                   naming& names) const {
    const auto path = [&](text_id id) {
      return by_full_path_ ? std::string_view{names[id]} : base_name(names[id]);
    };
    switch (by) {
      case key::image: return {path(names.images.path(names[of.function].image)), 0};
      case key::app: return {path(of.app), 0};
      case key::symbol: return {title_of(names, of.function), 0};
      case key::vma: return {"", names[of.function].address.value};
      default:
        return {path(names.frames.origin(of.function).file), names.frames.origin(of.function).line};
    }
  }

  std::vector<key> keys_;
  bool reversed_;
  bool by_full_path_;
};

}  // namespace opcore::detail
