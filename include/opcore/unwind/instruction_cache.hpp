#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <opcore/model/catalog.hpp>
#include <opcore/model/instruction_effect.hpp>

namespace opcore::detail {

/// Up to `size` bytes of an image's code; none if there is no code there, or it cannot be read.
using code_fetcher = std::function<std::string(frame start, std::size_t size)>;

/// Reads code a page at a time, and decodes each instruction once.
class instruction_cache {
 public:
  instruction_cache(architecture machine, effect_decoder decode, code_fetcher fetch)
      : machine_{machine}, decode_{decode}, fetch_{std::move(fetch)} {}

  std::optional<instruction_effect> at(frame place) {
    return memoized(effects_, place,
                    [&] { return decode_(machine_, bytes_at(place, longest_instruction)); });
  }

  /// Fewer than `size`, which is at most 16, where the code ends.
  std::string bytes_at(frame place, std::size_t size) {
    const std::uint64_t within = place.offset.value % page_size;
    const frame start{place.image, place.offset - within};
    const std::string& page =
        memoized(pages_, start, [&] { return fetch_(start, page_size + longest_instruction); });
    return page.substr(std::min<std::size_t>(within, page.size()), size);
  }

  [[nodiscard]] std::size_t size() const { return effects_.size(); }

  void clear() {
    effects_.clear();
    pages_.clear();
  }

 private:
  static constexpr std::size_t page_size = 4096;
  static constexpr std::size_t longest_instruction = 16;

  architecture machine_;
  effect_decoder decode_;
  code_fetcher fetch_;
  boost::unordered_flat_map<frame, std::optional<instruction_effect>, frame_hash> effects_;
  boost::unordered_flat_map<frame, std::string, frame_hash> pages_;
};

}  // namespace opcore::detail
