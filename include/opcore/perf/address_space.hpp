#pragma once

#include <boost/container/flat_map.hpp>
#include <opcore/model/sample.hpp>
#include <optional>

namespace opcore::detail {

/// The executable mappings of one process. A new mapping splits or replaces what it overlaps.
class address_space {
 public:
  struct mapping {
    runtime_address start{};
    runtime_address end{};
    image_id image{};
    file_offset offset{};

    [[nodiscard]] bool contains(runtime_address at) const { return at >= start && at < end; }
    [[nodiscard]] frame place(runtime_address at) const { return {image, offset + (at - start)}; }
  };

  static runtime_address end_of(runtime_address start, std::uint64_t length) {
    return start + std::min(length, ~start.value);
  }

  void map(const mapping& added) {
    if (added.start >= added.end) return;
    unmap(added.start, added.end);
    mappings_.emplace(added.start, added);
  }

  void unmap(runtime_address start, runtime_address end) {
    if (start >= end) return;
    split(start);
    split(end);
    mappings_.erase(mappings_.lower_bound(start), mappings_.lower_bound(end));
    recent_ = {};
  }

  [[nodiscard]] std::optional<frame> locate(runtime_address at) const {
    if (!recent_.contains(at)) {
      auto after = mappings_.upper_bound(at);
      if (after == mappings_.begin() || !(--after)->second.contains(at)) return std::nullopt;
      recent_ = after->second;
    }
    return recent_.place(at);
  }

  /// Gives each mapping to the image that `replace` returns for its own.
  template <class Replace>
  void reassign(Replace replace) {
    for (auto& entry : mappings_) entry.second.image = replace(entry.second.image);
    recent_ = {};
  }

 private:
  void split(runtime_address at) {
    auto after = mappings_.lower_bound(at);
    if (after == mappings_.begin() || !(--after)->second.contains(at)) return;
    mapping upper = after->second;
    upper.offset = upper.place(at).offset;
    upper.start = after->second.end = at;
    mappings_.emplace(at, upper);
  }

  boost::container::flat_map<runtime_address, mapping> mappings_;
  mutable mapping recent_;  // Neighbouring frames are nearly always in one mapping.
};

}  // namespace opcore::detail
