#pragma once

#include <algorithm>
#include <map>
#include <opcore/base/text.hpp>
#include <set>

namespace opcore::detail {

/// Shows a file by its name, with just enough folders to tell it from the others. A path may end in
/// `:LINE`.
class short_paths {
 public:
  void add(std::string_view path) {
    const std::string_view file = without_line(path);
    by_name_[std::string{base_name(file)}].emplace(file);
  }

  [[nodiscard]] std::string_view of(std::string_view path) const {
    const std::string_view file = without_line(path);
    std::size_t start = file.size() - base_name(file).size();
    const auto namesakes = by_name_.find(base_name(file));
    const auto looks_alike = [&](std::string_view other) {
      return other != file &&
             (other.ends_with(file.substr(start - 1)) || other == file.substr(start));
    };
    while (start > 0 && namesakes != by_name_.end() &&
           std::ranges::any_of(namesakes->second, looks_alike))
      start = start > 1 ? file.rfind('/', start - 2) + 1 : 0;
    return path.substr(start);
  }

 private:
  static std::string_view without_line(std::string_view path) {
    const std::size_t end = path.find_last_not_of("0123456789");
    return end != std::string_view::npos && path[end] == ':' ? path.substr(0, end) : path;
  }

  std::map<std::string, std::set<std::string>, std::less<>> by_name_;
};

}  // namespace opcore::detail
