#pragma once

#include <iterator>

// Lookups in any kind of map.
namespace opcore::detail {

/// Null if there is no such key.
template <class Map, class Key = typename Map::key_type>
auto* find_value(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? &found->second : nullptr;
}

/// The value of `key`, which `make()` gives the first time. It may use the map itself.
template <class Map, class Make>
auto& memoized(Map& map, const typename Map::key_type& key, Make make) {
  if (auto* known = find_value(map, key)) return *known;
  return map.try_emplace(key, make()).first->second;
}

/// The last entry of an ordered map whose key is not above `key`; null if there is none.
template <class Map>
auto* last_up_to(Map& map, const typename Map::key_type& key) {
  const auto after = map.upper_bound(key);
  return after != map.begin() ? &*std::prev(after) : nullptr;
}

}  // namespace opcore::detail
