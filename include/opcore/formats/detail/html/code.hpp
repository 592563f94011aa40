#pragma once

#include <opcore/reports/detail/annotate/sampled_code.hpp>
#include <set>

// The code that an HTML report carries. It is limited, so that the page stays small.
namespace opcore::detail {

/// Keeps the functions with the largest shares, of the weight or the samples of any class.
inline void keep_hottest(sampled_code& sampled, const classes& columns, const resolver& names) {
  constexpr std::size_t most_functions = 200;
  constexpr std::uint64_t most_bytes = 512U << 10U;
  std::multimap<double, function_id, std::greater<>> by_share;
  for (const auto& [id, owner] : sampled.images) {
    for (const auto& [function, each] : owner.functions) {
      double share = 0;
      for (std::size_t i = 0; i < columns.size(); ++i)
        share =
            std::max({share, each.amount[i].percent_of(sampled.total[i]),
                      tally{0, each.amount[i].samples}.percent_of({0, sampled.total[i].samples})});
      by_share.emplace(share, function);
    }
  }
  std::set<function_id> kept;
  std::uint64_t bytes = 0;
  for (const auto& [share, function] : by_share) {
    if (kept.size() == most_functions) break;
    if (names[function].size <= most_bytes - bytes && kept.insert(function).second)
      bytes += names[function].size;
  }
  for (auto& each : sampled.images)
    std::erase_if(each.second.functions,
                  [&](const auto& one) { return !kept.contains(one.first); });
  std::erase_if(sampled.images, [](const auto& each) { return each.second.functions.empty(); });
}

/// An annotation's instructions by function, in order of address.
class html_code {
 public:
  struct line {
    const listed_instruction* listed = nullptr;
    std::uint32_t loop_depth = 0;
  };
  using listing = std::vector<line>;
  /// Gives a frame's address in its binary, if the binary is at hand.
  using locator = std::function<std::optional<elf_address>(frame)>;

  /// It points into `made`.
  html_code(const annotation& made, locator locate) : locate_{std::move(locate)} {
    // The unnamed code of a large stripped binary is one function of very many stretches.
    constexpr std::size_t most_instructions = 30'000;
    std::map<function_id, std::map<elf_address, line>> found;
    for (const listed_image& image : made.images)
      for (const code_listing& each : image.listings)
        if (auto& lines = found[each.function]; lines.size() < most_instructions) add(each, lines);
    for (const auto& [function, lines] : found)
      for (const auto& each : lines) listings_[function].push_back(each.second);
  }

  [[nodiscard]] const std::map<function_id, listing>& listings() const { return listings_; }

  /// Counts from 1. It is 0 if no instruction covers the address.
  static std::uint32_t place_in(const listing& lines, elf_address at) {
    const auto after = std::ranges::upper_bound(
        lines, at, {}, [](const line& each) { return each.listed->address; });
    if (after == lines.begin() || at - after[-1].listed->address >= after[-1].listed->decoded.size)
      return 0;
    return static_cast<std::uint32_t>(after - lines.begin());
  }

  /// The place of a frame's instruction in the listing of the function that holds it.
  std::uint32_t place_of(frame_id id, resolver& names) {
    const auto [entry, is_new] = places_.try_emplace(index(id), 0);
    if (!is_new) return entry->second;
    if (const auto listed = listings_.find(names.holder_of(id)); listed != listings_.end())
      if (const auto at = locate_(names.names()[id])) entry->second = place_in(listed->second, *at);
    return entry->second;
  }

 private:
  static void add(const code_listing& code, std::map<elf_address, line>& lines) {
    std::vector<std::uint32_t> depths(code.instructions.size());
    for (const code_loop& loop : code.loops)
      for (std::size_t i = loop.first; i <= loop.last; ++i)
        depths[i] = std::max(depths[i], static_cast<std::uint32_t>(loop.depth));
    for (std::size_t i = 0; i < depths.size(); ++i)
      lines.try_emplace(code.instructions[i].address, line{&code.instructions[i], depths[i]});
  }

  locator locate_;
  std::map<function_id, listing> listings_;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> places_;
};

}  // namespace opcore::detail
