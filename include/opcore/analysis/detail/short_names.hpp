#pragma once

#include <numeric>
#include <opcore/analysis/detail/names/name_details.hpp>
#include <opcore/base/interner.hpp>
#include <span>

namespace opcore::detail {

/// Gives each name its stem, which is the function and its type or namespace, and just enough more
/// to tell it from the other names. So a short name may grow as names are added.
class short_names {
 public:
  /// `whole` must outlive this.
  void add(std::string_view whole) {
    if (places_.contains(whole)) return;
    const std::uint32_t stem = stems_.intern(name_parts{whole}.stem());
    groups_.resize(stems_.size());
    places_[whole] = {stem, groups_[stem].wholes.size()};
    groups_[stem].wholes.push_back(whole);
  }

  /// A name that was not added stays as it is. The text is valid until the next `add`.
  std::string_view of(std::string_view whole) {
    const auto found = places_.find(whole);
    if (found == places_.end()) return whole;
    const auto [stem, position] = found->second;
    group& namesakes = groups_[stem];
    if (namesakes.wholes.size() == 1) return stems_[stem];
    if (namesakes.shortened.size() != namesakes.wholes.size())
      namesakes.shortened = tell_apart(namesakes.wholes);
    return namesakes.shortened[position];
  }

 private:
  struct group {
    std::vector<std::string_view> wholes;
    std::vector<std::string> shortened;
  };

  /// Some names that nothing has told apart yet, and the term to compare next.
  struct tie {
    std::vector<std::size_t> members;
    std::size_t term = 0;
    std::size_t level = 0;
  };

  /// Splits the names at the first term in which they differ, shows that term, and goes on within
  /// each part. Finer labels are compared only where the coarser ones are all equal.
  static std::vector<std::string> tell_apart(const std::vector<std::string_view>& wholes) {
    std::vector<name_details> all{wholes.begin(), wholes.end()};
    std::vector<tie> ties{{std::vector<std::size_t>(all.size())}};
    std::iota(ties[0].members.begin(), ties[0].members.end(), 0);
    while (!ties.empty()) {
      tie next = std::move(ties.back());
      ties.pop_back();
      if (next.members.size() == 1 || !find_difference(all, next)) continue;
      std::map<std::string_view, std::vector<std::size_t>> parts;
      for (const std::size_t each : next.members) {
        all[each].show(next.term, next.level);
        parts[all[each].label(next.term, next.level)].push_back(each);
      }
      for (auto& each : parts) ties.push_back({std::move(each.second), next.term + 1, next.level});
    }
    // What is left differs only in what is never shown, such as a return type.
    std::vector<std::size_t> order(all.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t each) { return wholes[each]; });
    std::vector<std::string> shortened(all.size());
    std::map<std::string, int> uses;
    for (const std::size_t each : order) {
      std::string& text = shortened[each] = all[each].text();
      if (const int number = ++uses[text]; number > 1) text += "'" + std::to_string(number);
    }
    return shortened;
  }

  static bool find_difference(const std::vector<name_details>& all, tie& at) {
    const name_details& first = all[at.members.front()];
    const auto differs = [&](std::size_t each) {
      return all[each].label(at.term, at.level) != first.label(at.term, at.level);
    };
    for (; at.level < name_details::levels; ++at.level, at.term = 0)
      for (; at.term <= first.size(); ++at.term)
        if (std::ranges::any_of(at.members, differs)) return true;
    return false;
  }

  interner<std::string> stems_;
  std::vector<group> groups_;  // By stem.
  boost::unordered_flat_map<std::string_view, std::pair<std::uint32_t, std::size_t>> places_;
};

/// The short name of each of `wholes`, among just those.
inline std::vector<std::string> shorten_names(std::span<const std::string_view> wholes) {
  short_names shortener;
  for (const std::string_view each : wholes) shortener.add(each);
  std::vector<std::string> shortened;
  for (const std::string_view each : wholes) shortened.emplace_back(shortener.of(each));
  return shortened;
}

}  // namespace opcore::detail
