#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace opcore {

// Indexes into a `catalog`. They count from 0 in the order of definition.
enum class event_id : std::uint32_t {};
enum class image_id : std::uint32_t { unknown = 0, truncated = 1 };
enum class task_id : std::uint32_t { unknown = 0 };
enum class frame_id : std::uint32_t {};
enum class stack_id : std::uint32_t { empty = 0 };
enum class waker_id : std::uint32_t { unknown = 0 };

namespace detail {

template <class Id>
requires std::is_enum_v<Id>
constexpr std::size_t index(Id id) { return static_cast<std::size_t>(id); }

/// Two 32-bit ids as one hash key.
template <class High, class Low>
constexpr std::uint64_t pack(High high, Low low) {
  return static_cast<std::uint64_t>(high) << 32U | static_cast<std::uint32_t>(low);
}

}  // namespace detail
}  // namespace opcore
