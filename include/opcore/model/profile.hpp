#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <opcore/model/concepts.hpp>

namespace opcore {
namespace detail {

/// Gives a reader's next batch.
using batch_reader = std::function<std::span<const sample>()>;
/// Opens one input, whose definitions go into the given catalog.
using reader_opener = std::function<batch_reader(catalog&)>;

}  // namespace detail

/// The `SampleSource` that `opcore::open` returns: one or more files of any format, read in turn.
class profile {
 public:
  /// Opens the first input now, and each of the others when its turn comes.
  explicit profile(std::deque<detail::reader_opener> inputs) : inputs_{std::move(inputs)} {
    open_next();
  }

  [[nodiscard]] const opcore::catalog& catalog() const { return *catalog_; }

  std::span<const sample> next_batch() {
    for (; reader_; open_next())
      if (const auto batch = reader_(); !batch.empty()) return batch;
    return {};
  }

 private:
  void open_next() {
    reader_ = nullptr;
    if (inputs_.empty()) return;
    reader_ = inputs_.front()(*catalog_);
    inputs_.pop_front();
  }

  std::unique_ptr<opcore::catalog> catalog_ = std::make_unique<opcore::catalog>();
  std::deque<detail::reader_opener> inputs_;
  detail::batch_reader reader_;
};

}  // namespace opcore
