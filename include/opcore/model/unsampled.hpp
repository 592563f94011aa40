#pragma once

#include <array>
#include <opcore/model/catalog.hpp>

// Time that was used but not sampled is stored as samples whose only frame names the cause.
namespace opcore::detail {

/// The numbers are stored in recordings, as the offsets of those frames.
enum class unsampled_cause : std::uint8_t {
  kernel = 0,
  too_short = 1,
  lost = 2,
  not_followed = 3,  ///< The kernel lets no events follow a set-user-ID program.
};

inline constexpr std::string_view unsampled_image = "[unsampled]";

inline bool is_unsampled(const image& of) {
  return of.kind == image_kind::unknown && of.path == unsampled_image;
}

inline bool is_lost(const catalog& catalog, frame place) {
  return is_unsampled(catalog[place.image]) && place.offset.value == index(unsampled_cause::lost);
}

inline stack_id unsampled_stack(catalog& catalog, unsampled_cause cause) {
  constexpr std::array labels{"[kernel, not sampled]", "[too short to sample]", "[lost samples]",
                              "[not sampled]"};
  const frame place{
      catalog.add(image{.kind = image_kind::unknown, .path = std::string{unsampled_image}}),
      file_offset{index(cause)}};
  if (catalog[place.image].symbol_at(place.offset) == nullptr)
    catalog.add(place.image, symbol{labels.at(index(cause)), place.offset, 1});
  return catalog.add(stack_id::empty, place);
}

}  // namespace opcore::detail
