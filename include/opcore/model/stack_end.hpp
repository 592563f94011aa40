#pragma once

#include <cstdint>
#include <opcore/model/sample.hpp>
#include <string_view>

namespace opcore::detail {

/// Why a stack stops. A cut stack's outermost frame stores this number as its offset.
enum class stack_end : std::uint8_t {
  unexplained = 0,
  beyond_copy = 1,
  no_rule = 2,
  no_image = 3,
  bad_frame = 4,
  too_deep = 5,
  no_copy = 6,
  broken_chain = 7,
  in_exec = 8,
  unsupported = 9,
  skid = 10,
  late_read = 11,
  runtime_frame = 12,
  complete = 255,
};

inline frame truncation_mark(stack_end reason) {
  return {image_id::truncated, file_offset{static_cast<std::uint64_t>(reason)}};
}

inline std::string_view describe(stack_end reason) {
  switch (reason) {
    case stack_end::beyond_copy: return "deeper than the stack copy, or on another stack";
    case stack_end::no_rule: return "code with no unwind rules that work, and no frame pointer";
    case stack_end::no_image: return "a binary that is missing or has changed";
    case stack_end::bad_frame: return "a return address that leads to no code";
    case stack_end::too_deep: return "more frames than the limit";
    case stack_end::no_copy: return "the stack was not copied";
    case stack_end::broken_chain: return "a broken chain of frame pointers";
    case stack_end::in_exec: return "the process was being replaced by exec";
    case stack_end::unsupported: return "an architecture that opcore cannot unwind";
    case stack_end::skid:
      return "a precise sample whose function had ended when its stack was taken";
    case stack_end::late_read:
      return "Python frames that could not be read before the thread ran on";
    case stack_end::runtime_frame:
      return "a Java frame that was being made or taken down, or whose code had gone";
    default: return "no reason recorded";
  }
}

}  // namespace opcore::detail
