#pragma once

#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// The absolute path of a library of ours that a command is to preload. It is beside our
/// executable, or else in `folder`, which is relative to that.
inline std::string own_library(const std::string& name, const std::string& folder) {
  const auto home = std::filesystem::path{read_link("/proc/self/exe")}.parent_path();
  const std::string beside = (home / name).string();
  return exists(beside) ? beside : (home / folder / name).lexically_normal().string();
}

/// The dynamic linker splits `LD_PRELOAD` at spaces and colons.
inline bool fits_in_preload_list(std::string_view path) {
  return path.find_first_of(" :") == std::string_view::npos;
}

}  // namespace opcore::detail
