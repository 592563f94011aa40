#pragma once

#include <opcore/reports/annotation.hpp>
#include <opcore/reports/detail/annotate/generated_code.hpp>

namespace opcore::detail {

/// The instructions that an HTML report carries, by function and in order of address.
class html_code {
 public:
  struct line {
    const listed_instruction* listed = nullptr;
    std::uint32_t loop_depth = 0;
  };
  using listing = std::vector<line>;

  /// It points into `listings`.
  explicit html_code(const std::vector<code_listing>& listings) {
    // The unnamed code of a large stripped binary is one function of very many stretches.
    constexpr std::size_t most_instructions = 30'000;
    std::map<function_id, std::map<elf_address, line>> found;
    for (const code_listing& each : listings)
      if (auto& lines = found[id_of(each.function)]; lines.size() < most_instructions)
        add(each, lines);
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
  std::uint32_t place_of(frame_id id, naming& names) {
    const auto [entry, is_new] = places_.try_emplace(index(id), 0);
    if (!is_new) return entry->second;
    if (const auto listed = listings_.find(names.frames.holder(id)); listed != listings_.end())
      if (const auto at = address_of(names, id)) entry->second = place_in(listed->second, *at);
    return entry->second;
  }

 private:
  static std::optional<elf_address> address_of(naming& names, frame_id id) {
    const frame place = names.catalog[id];
    const image& owner = names.catalog[place.image];
    if (owner.kind == image_kind::source) return elf_address{names.frames.address(id)};
    if (is_generated_code(owner)) return generated_address(owner, place.offset);
    if (names.table.files == nullptr) return elf_address{names.frames.address(id)};
    return names.table.files->address_of(owner, place.offset);
  }

  static void add(const code_listing& code, std::map<elf_address, line>& lines) {
    std::vector<std::uint32_t> depths(code.instructions.size());
    for (const code_loop& loop : code.loops)
      for (std::size_t i = loop.first; i <= loop.last; ++i)
        depths[i] = std::max(depths[i], static_cast<std::uint32_t>(loop.depth));
    for (std::size_t i = 0; i < depths.size(); ++i)
      lines.try_emplace(code.instructions[i].address, line{&code.instructions[i], depths[i]});
  }

  std::map<function_id, listing> listings_;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> places_;
};

}  // namespace opcore::detail
