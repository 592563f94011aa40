#pragma once

#include <opcore/base/io/staged_file.hpp>

namespace opcore::detail {

/// The folder of `--output-dir`. Paths come from debug information, which anyone may have written,
/// so no link inside it is followed.
class annotation_folder {
 public:
  explicit annotation_folder(const std::string& path) : top_{path, missing_folders::create} {
    if (std::error_code ignored; std::filesystem::equivalent(path, "/", ignored))
      throw error{"the annotated files would replace the sources", path,
                  "Give --output-dir a folder of its own."};
  }

  /// Writes to the folder's path followed by `source`, the real path of a source file.
  void write(const std::string& source, std::string_view content) const {
    staged_file made{top_.below(directory_of(source)), std::string{base_name(source)},
                     file_content::report, 0666};
    made.quote(source);
    made.write(content);
    made.publish();
  }

 private:
  output_folder top_;
};

}  // namespace opcore::detail
