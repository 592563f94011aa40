#pragma once

#include <opcore/reports/annotation.hpp>
#include <set>

namespace opcore::detail {

struct sampled_function {
  tallies amount;
  std::map<frame_id, tallies> frames;
  std::map<frame_id, tallies> calls;
};

struct sampled_image {
  tallies amount;
  std::uint64_t samples = 0;  ///< In all classes.
  std::map<function_id, sampled_function> functions;
};

/// Samples by image, function and instruction, whichever application ran them.
struct sampled_code {
  sampled_code(const dataset& data, const column_set& columns) {
    naming& names = naming_of(data);
    for (const sample_view& each : data) {
      const frame_id leaf = leaf_of(each);
      sampled_image& owner = images[names.catalog[leaf].image];
      sampled_function& holder = owner.functions[names.frames.holder(leaf)];
      for (tallies* sum : {&total, &owner.amount, &holder.amount, &holder.frames[leaf]})
        columns.add(*sum, each);
      owner.samples += each.amount().samples;
    }
  }

  std::map<image_id, sampled_image> images;
  tallies total;
};

/// Keeps the functions with the largest shares, of the weight or the samples of any column.
inline void keep_hottest(sampled_code& sampled, const column_set& columns, const naming& names,
                         std::size_t most_functions) {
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

}  // namespace opcore::detail
