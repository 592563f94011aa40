#pragma once

// A perf map is /tmp/perf-PID, with one of these endings.
namespace opcore::detail {

inline constexpr const char* map_ending = ".map";
/// `libopnode.so` uses it where another user has left a file with the usual name.
inline constexpr const char* spare_map_ending = ".opcore.map";

}  // namespace opcore::detail
