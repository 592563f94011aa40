#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <opcore/model/concepts.hpp>
#include <utility>

namespace opcore {
namespace detail {

/// Gives a reader's next batch.
using batch_reader = std::function<std::span<const sample>()>;

struct profile_part {
  std::string name;
  /// Its definitions go into the given catalog.
  std::function<batch_reader(catalog&)> open;
};

}  // namespace detail

/// The `SampleSource` that `opcore::open` returns: one or more files of any format, read in turn.
class profile {
 public:
  /// Opens the first input now, and each of the others when its turn comes.
  explicit profile(std::deque<detail::profile_part> inputs) : inputs_{std::move(inputs)} {
    open_next();
  }

  [[nodiscard]] const opcore::catalog& catalog() const { return *catalog_; }

  [[nodiscard]] bool has_ended() const { return !reader_; }

  std::span<const sample> next_batch() try {
    for (; reader_; open_next())
      if (const auto batch = reader_(); !batch.empty()) return counted(batch);
    return {};
  } catch (const error& failure) {
    throw located(failure);
  }

 private:
  /// No sum over some of the samples can overflow if the sum over all does not.
  std::span<const sample> counted(std::span<const sample> batch) {
    for (const sample& each : batch) {
      const std::uint64_t amount = std::max(each.count, each.weight);
      if (amount > room_)
        throw error{"the profile's counts add up to more than 2^63", "",
                    "It is damaged, or its counts need a larger unit."};
      room_ -= amount;
    }
    return batch;
  }

  void open_next() try {
    reader_ = nullptr;
    if (inputs_.empty()) return;
    name_ = inputs_.front().name;
    reader_ = inputs_.front().open(*catalog_);
    inputs_.pop_front();
  } catch (const error& failure) {
    throw located(failure);
  }

  /// A limit on the whole profile is blamed on the input that passes it.
  [[nodiscard]] error located(const error& failure) const {
    return failure.where().empty() ? error{failure.cause(), name_, failure.remedy()} : failure;
  }

  std::unique_ptr<opcore::catalog> catalog_ = std::make_unique<opcore::catalog>();
  std::deque<detail::profile_part> inputs_;
  std::string name_;
  detail::batch_reader reader_;
  std::uint64_t room_ = detail::limit::total;
};

namespace detail {

/// For reading a whole source. One that is not opcore's own has its ids checked.
template <SampleSource Source>
batch_reader batches_of(Source& source) {
  constexpr bool is_trusted = std::same_as<Source, profile>;
  if constexpr (is_trusted)
    if (source.has_ended())
      throw error{"the profile has been read already, or has no input", "", "Open it again."};
  return [&source] {
    const std::span<const sample> batch = source.next_batch();
    const catalog& catalog = source.catalog();
    const auto is_defined = [&](const sample& each) {
      return index(each.stack) < catalog.stack_count() && index(each.task) < catalog.task_count() &&
             index(each.event) < catalog.event_count() && index(each.waker) < catalog.waker_count();
    };
    if (!is_trusted && !std::ranges::all_of(batch, is_defined))
      throw error{"a sample has an event, a task or a stack that its catalog lacks", "",
                  "Add each to the catalog before the sample."};
    return batch;
  };
}

}  // namespace detail
}  // namespace opcore
