#pragma once

#include <array>
#include <boost/core/noncopyable.hpp>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <opcore/base/threads.hpp>
#include <utility>

namespace opcore::detail {

/// Makes the items of a sequence on another core, a few before they are asked for. Items are
/// swapped, not copied, so their buffers go round.
template <class Item>
class read_ahead : boost::noncopyable {
 public:
  /// Fills a used item with the next one, or gives false. It may run on another thread.
  using filler = std::function<bool(Item&)>;

  /// A thread pays only if `bytes` are many.
  read_ahead(filler fill, std::uint64_t bytes) : fill_{std::move(fill)} {
    if (bytes >= 512 * 1024UL) worker_ = start_on_another_core([this] { run(); });
  }
  ~read_ahead() {
    end();
    if (worker_.valid()) worker_.wait();
  }

  /// False at the end. What `fill` throws comes from here, in its turn.
  bool next(Item& item) {
    if (!worker_.valid()) return !has_ended_ && fill_(item);
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return taken_ != filled_ || has_ended_; });
    if (taken_ == filled_) {
      lock.unlock();
      worker_.get();
      return false;
    }
    std::swap(item, items_[taken_++ % depth]);
    // Waking costs more than an item may, so it waits until there is room for several.
    if (filled_ - taken_ == depth / 2) changed_.notify_all();
    return true;
  }

 private:
  static constexpr std::size_t depth = 8;

  void run() try {
    for (bool goes_on = true; goes_on && fill_(items_[filled_ % depth]);) {
      std::unique_lock lock{mutex_};
      if (filled_++ == taken_) changed_.notify_all();
      if (filled_ - taken_ == depth)
        changed_.wait(lock, [&] { return filled_ - taken_ <= depth / 2 || has_ended_; });
      goes_on = !has_ended_;
    }
    end();
  } catch (...) {
    end();
    throw;
  }

  void end() {
    const std::scoped_lock lock{mutex_};
    has_ended_ = true;
    changed_.notify_all();
  }

  filler fill_;
  std::array<Item, depth> items_{};
  std::size_t filled_ = 0;
  std::size_t taken_ = 0;
  bool has_ended_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::future<void> worker_;
};

}  // namespace opcore::detail
