#pragma once

#include <string>
#include <vector>

namespace opcore {

/// Where to look for binaries and debug files, besides their recorded paths. Whatever is found is
/// used only if it matches the recording.
struct search_paths {
  std::string root{};                      ///< A prefix for recorded paths.
  std::vector<std::string> image_paths{};  ///< Folders that are searched, in depth, by file name.
  std::string kallsyms{};                  ///< A saved copy of /proc/kallsyms.
  bool debuginfod = false;                 ///< Ask the servers in `DEBUGINFOD_URLS`.
  std::string vmlinux{};                   ///< The kernel's own file.
};

}  // namespace opcore
