#pragma once

#include <cstdint>

namespace opcore {

enum class table_format : std::uint8_t { text, csv, json };

/// How a report is laid out. JSON also carries the warnings; with the others, print them yourself.
struct table_style {
  table_format format = table_format::text;
  bool header = true;
  bool full_paths = false;  ///< In text. CSV and JSON always have them.
  bool confidence = false;  ///< Adds a 95% interval for each share.
  bool source_lines =
      false;  ///< Adds where each function begins, or in a tree the line of each call.
  bool reversed = false;
  double threshold = 0;  ///< Rows under this percentage are left out. A tree has its own.
};

}  // namespace opcore
