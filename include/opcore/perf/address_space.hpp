#pragma once

#include <map>
#include <memory>
#include <opcore/model/sample.hpp>
#include <optional>

namespace opcore::detail {

/// The executable mappings of one process. A new mapping splits or replaces what it overlaps.
/// Copies share their mappings until one changes, since most forks only call exec.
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
    mapping& stored = mappings_->emplace(added.start, added).first->second;
    if (stored.image == substitute_.second) stored.image = substitute_.first;
  }

  void unmap(runtime_address start, runtime_address end) {
    if (start >= end) return;
    prepare_change();
    split(start);
    split(end);
    mappings_->erase(mappings_->lower_bound(start), mappings_->lower_bound(end));
  }

  [[nodiscard, gnu::always_inline]] std::optional<frame> locate(runtime_address at) const {
    if (!recent_.contains(at) && !make_recent(at)) return std::nullopt;
    return recent_.place(at);
  }

  /// Gives each mapping to the image that `replace` returns for its own.
  template <class Replace>
  void reassign(Replace replace) {
    prepare_change();
    for (auto& entry : *mappings_) entry.second.image = replace(shown(entry.second.image));
    substitute_ = {};
  }

  /// The same for one image, without a copy. Later calls may replace only that substitute.
  void substitute(image_id old, image_id with) {
    substitute_ = {substitute_.second == old ? substitute_.first : old, with};
    recent_ = {};
  }

 private:
  using by_start = std::map<runtime_address, mapping>;

  bool make_recent(runtime_address at) const {
    auto after = mappings_->upper_bound(at);
    if (after == mappings_->begin() || !(--after)->second.contains(at)) return false;
    recent_ = after->second;
    recent_.image = shown(recent_.image);
    return true;
  }

  [[nodiscard]] image_id shown(image_id stored) const {
    return stored == substitute_.first ? substitute_.second : stored;
  }

  void prepare_change() {
    if (mappings_.use_count() > 1) mappings_ = std::make_shared<by_start>(*mappings_);
    recent_ = {};
  }

  void split(runtime_address at) {
    auto after = mappings_->lower_bound(at);
    if (after == mappings_->begin() || !(--after)->second.contains(at)) return;
    mapping upper = after->second;
    upper.offset = upper.place(at).offset;
    upper.start = after->second.end = at;
    mappings_->emplace(at, upper);
  }

  std::shared_ptr<by_start> mappings_ = std::make_shared<by_start>();
  std::pair<image_id, image_id> substitute_;  // As stored, and as shown.
  mutable mapping recent_;  // Neighbouring frames are nearly always in one mapping.
};

}  // namespace opcore::detail
