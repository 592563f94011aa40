#pragma once

#include <opcore/analysis/detail/text_table.hpp>
#include <opcore/base/text.hpp>
#include <opcore/model/catalog.hpp>

namespace opcore::detail {

/// What reports call images. Those of one name are one image, whatever their build or process.
class image_names {
 public:
  image_names(const catalog& catalog, text_table& texts, bool merges_builds)
      : catalog_{catalog}, texts_{texts}, merges_builds_{merges_builds} {}

  /// `image::label`.
  text_id label(image_id id) {
    while (labels_.size() <= index(id))
      labels_.push_back(texts_.intern(catalog_[image_id(labels_.size())].label()));
    return labels_[index(id)];
  }

  /// The recorded path. Where builds are merged, that of the first copy of the same binary.
  text_id path(image_id id) {
    while (paths_.size() <= index(id)) {
      const image& next = catalog_[image_id(paths_.size())];
      text_id path = texts_.intern(next.path);
      if (merges_builds_ && !next.build_id.empty())
        path = first_paths_.try_emplace({next.build_id, base_name(next.path)}, path).first->second;
      if (!next.found_at.empty()) found_at_.emplace(path, next.found_at);
      paths_.push_back(path);
    }
    return paths_[index(id)];
  }

  /// Where the image of that path is on this machine, if its source knows; else the path.
  [[nodiscard]] const std::string& found_at(text_id path) const {
    const auto found = found_at_.find(path);
    return found != found_at_.end() ? found->second : texts_[path];
  }

 private:
  const catalog& catalog_;
  text_table& texts_;
  bool merges_builds_;
  std::vector<text_id> labels_;
  std::vector<text_id> paths_;
  std::map<text_id, std::string> found_at_;
  // By build id and file name.
  std::map<std::pair<std::string_view, std::string_view>, text_id> first_paths_;
};

}  // namespace opcore::detail
