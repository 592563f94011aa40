#pragma once

#include <cstdint>
#include <opcore/base/ids.hpp>
#include <string>

namespace opcore::detail {

/// One version of a page of generated code, as it was while it was sampled.
struct code_page {
  static constexpr std::uint64_t size = 4096;
  static constexpr std::uint64_t line_size = size / 64;

  image_id owner{};  ///< The process's anonymous image.
  std::uint64_t address = 0;
  std::uint64_t sampled_lines = 0;  ///< A bit for each `line_size` bytes that had a sample.
  std::string content{};            ///< If it is empty, these are more lines of the version before.
};

}  // namespace opcore::detail
