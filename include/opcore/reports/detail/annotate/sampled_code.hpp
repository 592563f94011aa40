#pragma once

#include <opcore/reports/annotation.hpp>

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

}  // namespace opcore::detail
