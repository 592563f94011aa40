#pragma once

#include <opcore/model/concepts.hpp>
#include <utility>

namespace opcore {

/// A `SampleSource` that holds its samples: fill the catalog, add samples, then read it.
class memory_source {
 public:
  opcore::catalog& catalog() { return catalog_; }
  void add(const sample& added) { samples_.push_back(added); }

  std::span<const sample> next_batch() {
    return std::span{samples_}.subspan(std::exchange(read_, samples_.size()));
  }

  /// Starts again from the first sample.
  void rewind() { read_ = 0; }

 private:
  opcore::catalog catalog_;
  std::vector<sample> samples_;
  std::size_t read_ = 0;
};

}  // namespace opcore
