#pragma once

#include <algorithm>
#include <opcore/base/address.hpp>
#include <vector>

namespace opcore::detail {

struct address_range {
  elf_address start{};
  elf_address end{};

  [[nodiscard]] bool contains(elf_address at) const { return at >= start && at < end; }
};

/// The first item that starts after `at`, among items sorted by `start`.
template <class Items>
auto first_after(const Items& items, elf_address at) {
  return std::partition_point(items.begin(), items.end(),
                              [&](const auto& item) { return item.start <= at; });
}

/// The item that covers `at`, among sorted items that do not overlap; null if none does.
template <class Item>
const Item* covering(const std::vector<Item>& items, elf_address at) {
  const auto after = first_after(items, at);
  return after != items.begin() && at < after[-1].end ? &after[-1] : nullptr;
}

template <class Item>
void sort_by_start(std::vector<Item>& items) {
  const auto is_before = [](const Item& a, const Item& b) { return a.start < b.start; };
  // Most tables come in order, but for a tail.
  const auto tail = std::is_sorted_until(items.begin(), items.end(), is_before);
  std::stable_sort(tail, items.end(), is_before);
  std::inplace_merge(items.begin(), tail, items.end(), is_before);
}

}  // namespace opcore::detail
