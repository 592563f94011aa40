#pragma once

#include <opcore/base/staged_file.hpp>

namespace opcore::detail {

/// The folder of `--output-dir`. Paths come from debug information, which anyone may have written,
/// so each step is taken from an open folder and no link inside it is followed.
class annotation_folder {
 public:
  explicit annotation_folder(std::string path) : path_{std::move(path)} {
    std::error_code problem;
    std::filesystem::create_directories(path_, problem);
    top_ = file{::open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (!top_) fail(path_, problem ? problem.value() : errno);
    if (std::filesystem::equivalent(path_, "/", problem))
      throw error{"the annotated files would replace the sources", path_,
                  "Give --output-dir a folder of its own."};
  }

  /// Writes to the folder's path followed by `source`, the real path of a source file.
  void write(const std::string& source, std::string_view content) const {
    std::string reached = path_;
    file folder;
    int parent = top_.descriptor();
    const std::string folders = directory_of(source);
    for (const std::string_view part : split(folders, '/')) {
      if (part.empty()) continue;
      const std::string name{part};
      reached += "/" + name;
      if (name == "..") fail(reached, EINVAL);
      if (::mkdirat(parent, name.c_str(), 0777) != 0 && errno != EEXIST) fail(reached, errno);
      folder = file{::openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
      if (!folder) fail(reached, errno);
      parent = folder.descriptor();
    }
    staged_file made{parent, reached + "/" + std::string{base_name(source)}, 0666};
    made.write(content);
    made.publish();
  }

 private:
  [[noreturn]] static void fail(const std::string& path, int cause) {
    const bool is_link = cause == ENOTDIR && !read_link(path).empty();
    throw error{is_link ? "is a symbolic link, which could lead out of the output folder"
                        : "cannot write: " + errno_text(cause),
                path, "Give --output-dir an empty folder that you may write to."};
  }

  std::string path_;
  file top_;
};

}  // namespace opcore::detail
