#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <map>
#include <optional>
#include <vector>

namespace opcore::detail {

/// Numbers distinct keys from 0, in the order in which they are met. References to keys that own
/// memory, such as strings, stay valid as it grows.
template <class Key, class Id = std::uint32_t, class Index = boost::unordered_flat_map<Key, Id>>
class interner {
 public:
  /// The key's id, and whether it is new.
  std::pair<Id, bool> insert(const Key& key) {
    // Many tables have one key, as when all samples are in one group.
    if (keys_.size() == 1 && keys_.front() == key) return {Id{}, false};
    const auto [entry, is_new] = ids_.try_emplace(key, Id(keys_.size()));
    if (is_new) keys_.push_back(key);
    return {entry->second, is_new};
  }

  Id intern(const Key& key) { return insert(key).first; }

  [[nodiscard]] std::optional<Id> find(const Key& key) const {
    const auto found = ids_.find(key);
    return found != ids_.end() ? std::optional{found->second} : std::nullopt;
  }

  const Key& operator[](Id id) const { return keys_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const auto& keys() const { return keys_; }
  [[nodiscard]] std::size_t size() const { return keys_.size(); }

 private:
  Index ids_;
  std::conditional_t<std::is_trivially_destructible_v<Key>, std::vector<Key>, std::deque<Key>>
      keys_;
};

/// For keys that can be compared, but have no hash.
template <class Key, class Id = std::uint32_t>
using ordered_interner = interner<Key, Id, std::map<Key, Id>>;

}  // namespace opcore::detail
