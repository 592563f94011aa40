#pragma once

#include <deque>
#include <opcore/base/duration.hpp>
#include <opcore/sources/opcore/chunk_loader.hpp>

namespace opcore::detail {

/// Loads the next few of many recordings on other cores, while one is added to the catalog.
class coming_files : boost::noncopyable {
 public:
  explicit coming_files(std::vector<std::string> paths) : paths_{std::move(paths)} {
    constexpr std::size_t most_threads = 2;  // They keep the one that takes their work busy.
    const std::size_t threads =
        std::min({usable_cores() - 1, most_threads, excess(paths_.size(), 1)});
    for (std::size_t i = 0; i < threads; ++i)
      loaders_.emplace_back(
          [this, threads, next = i](native::early_chunks& into) mutable {
            if (next >= paths_.size()) return false;
            into.load(paths_[std::exchange(next, next + threads)]);
            return true;
          },
          ~std::uint64_t{0});
  }

  /// Call once for each path, in their order. It lasts until the next call, and may be null.
  native::early_chunks* next() {
    return !loaders_.empty() && loaders_[taken_++ % loaders_.size()].next(current_) ? &current_
                                                                                    : nullptr;
  }

 private:
  std::vector<std::string> paths_;
  native::early_chunks current_;
  std::size_t taken_ = 0;
  std::deque<read_ahead<native::early_chunks>> loaders_;  // They take turns.
};

}  // namespace opcore::detail
