#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// What the reader and the writer of pprof files agree on.
namespace opcore::detail::pprof {

// The field numbers of profile.proto that opcore uses.
enum class profile_field : std::uint32_t {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string = 6,
  drop_frames = 7,
  time = 9,
  duration = 10,
  period_type = 11,
  period = 12,
  comment = 13,
  default_type = 14,
  manual = 15,
};
enum class type_field : std::uint32_t { name = 1, unit = 2 };
enum class sample_field : std::uint32_t { location = 1, value = 2, label = 3 };
enum class label_field : std::uint32_t { key = 1, text = 2, number = 3, unit = 4 };
enum class mapping_field : std::uint32_t {
  id = 1,
  start = 2,
  limit = 3,
  offset = 4,
  file = 5,
  build_id = 6,
  has_functions = 7,
  has_files = 8,
  has_lines = 9,
  has_inlines = 10,
};
enum class location_field : std::uint32_t { id = 1, mapping = 2, address = 3, line = 4 };
enum class line_field : std::uint32_t { function = 1, line = 2 };
enum class function_field : std::uint32_t {
  id = 1,
  name = 2,
  system_name = 3,
  file = 4,
  start_line = 5,
};

/// The labels of a sample. They are named as `--group-by` names them.
enum class label : std::uint8_t { comm, pid, tid, app, host, cgroup, mode, state };
inline constexpr std::array<std::string_view, 8> label_keys{"comm", "pid",    "tid",  "app",
                                                            "host", "cgroup", "mode", "state"};

/// Starts the comment that holds the profiled command.
inline constexpr std::string_view command_comment = "command: ";

}  // namespace opcore::detail::pprof
