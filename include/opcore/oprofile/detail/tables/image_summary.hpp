#pragma once

#include <opcore/oprofile/detail/separated_profile.hpp>

namespace opcore::detail {

/// Samples by application, and within each by image. Heaviest first; ties go by path, with an
/// application's own image first.
struct image_summary {
  struct entry {
    text_id path{};
    tallies amount{};
    std::vector<entry> images{};
  };

  std::vector<entry> applications;
  tallies total;

  explicit image_summary(const separated_profile& profile) {
    naming& names = profile.names;
    std::map<text_id, std::map<text_id, tallies>> sums;
    for (const sample_view& each : profile.data)
      profile.columns.add(
          sums[profile.app_of(each, each.image())][names.images.path(each.image().id)], each);
    for (const auto& [app, images] : sums) {
      entry& added = applications.emplace_back(entry{app});
      for (const auto& [path, amount] : images) {
        added.images.push_back({path, amount});
        added.amount += amount;
      }
      sort(added.images, app, names);
      total += added.amount;
    }
    sort(applications, text_id::empty, names);
  }

 private:
  static void sort(std::vector<entry>& entries, text_id first, const naming& names) {
    std::sort(entries.begin(), entries.end(), [&](const entry& a, const entry& b) {
      if (const auto order = rank(a.amount, b.amount); std::is_neq(order)) return std::is_lt(order);
      if ((a.path == first) != (b.path == first)) return a.path == first;
      return names[a.path] < names[b.path];
    });
  }
};

}  // namespace opcore::detail
