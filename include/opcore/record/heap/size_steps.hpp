#pragma once

#include <opcore/model/sample.hpp>
#include <optional>
#include <vector>

namespace opcore::detail::heap {

/// Stores the live bytes in steps that get longer as the recording does: for each, the highest
/// value and the last.
class size_steps {
 public:
  explicit size_steps(std::vector<heap_size>& stored) : stored_{stored} {}

  void add(heap_size present) {
    constexpr std::uint64_t shortest_step = 50'000;
    if (present.time >= step_end_) {
      close_step();
      step_end_ = present.time + std::max(shortest_step, present.time / 2000);
    }
    if (!highest_ || present.bytes > highest_->bytes) highest_ = present;
    last_ = present;
  }

  void close_step() {
    if (!highest_) return;
    stored_.push_back(*highest_);
    if (last_.bytes != highest_->bytes) stored_.push_back(last_);
    highest_.reset();
  }

 private:
  std::vector<heap_size>& stored_;
  std::optional<heap_size> highest_;
  heap_size last_;
  std::uint64_t step_end_ = 0;
};

}  // namespace opcore::detail::heap
