#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/base/io/file.hpp>

// A rotating recorder's files are called STEM-20260131T235959.999Z.opcore, after their start in
// UTC.
namespace opcore::detail {

/// `time` is in nanoseconds since 1970.
inline std::string rotated_path(const std::string& stem, std::uint64_t time) {
  return stem + calendar_text(time, "-%Y%m%dT%H%M%S.") +
         std::to_string(1000 + time / 1'000'000 % 1000).substr(1) + "Z.opcore";
}

/// The stem of such a name; empty if it is another.
inline std::string_view rotated_stem(std::string_view name) {
  constexpr std::string_view layout = "-########T######.###Z.opcore";
  const std::size_t length = name.size() - std::min(name.size(), layout.size());
  const auto fits = [](char c, char wanted) {
    return wanted == '#' ? c >= '0' && c <= '9' : c == wanted;
  };
  return name.substr(0, std::ranges::equal(name.substr(length), layout, fits) ? length : 0);
}

/// Those of a folder, by stem and then oldest first.
inline std::vector<std::string> rotated_files(const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : list_directory(folder))
    if (!rotated_stem(name).empty()) paths.push_back(folder + "/" + name);
  return paths;
}

}  // namespace opcore::detail
