#pragma once

#include <functional>
#include <opcore/base/duration.hpp>
#include <opcore/base/io/file.hpp>
#include <opcore/base/pattern.hpp>
#include <opcore/reports/annotation.hpp>

namespace opcore::detail {

/// Lines as compilers count them: each ends in LF, CRLF or CR.
inline std::vector<std::string> source_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (text = without_byte_order_mark(text); !text.empty();) {
    const std::size_t length = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

/// Reads each source file once. Paths that lead to one file give one object.
class source_store {
 public:
  explicit source_store(source_search search) : search_{std::move(search)} {}

  /// `listener` is given the real path of each file that has been read, and of each later one
  /// before any of its text is handed out.
  void on_read(std::function<void(const std::string&)> listener) {
    for (const auto& each : found_) listener(each.first);
    on_read_ = std::move(listener);
  }

  /// Exclusion wins.
  [[nodiscard]] bool wants(const std::string& path) const {
    const auto names_it = [&](const std::string& pattern) { return matches_path(pattern, path); };
    return (search_.included.empty() || std::ranges::any_of(search_.included, names_it)) &&
           std::ranges::none_of(search_.excluded, names_it);
  }

  const source_text& open(std::string_view recorded) {
    const auto [entry, is_new] = by_name_.try_emplace(std::string{recorded});
    if (is_new) entry->second = &find(entry->first);
    return *entry->second;
  }

 private:
  [[nodiscard]] std::vector<std::string> places_for(const std::string& recorded) const {
    std::string_view rest = recorded;
    for (std::string base : search_.base_dirs) {
      if (!base.ends_with('/')) base += '/';
      if (!recorded.starts_with(base)) continue;
      rest.remove_prefix(base.size());
      break;
    }
    if (rest.starts_with('/')) rest.remove_prefix(1);
    std::vector<std::string> places;
    places.reserve(search_.search_dirs.size() + 2);
    for (const std::string& folder : search_.search_dirs)
      places.push_back(folder + "/" + std::string{rest});
    if (!search_.root.empty() && recorded.starts_with('/'))
      places.push_back(search_.root + recorded);
    places.push_back(recorded);
    // A class names its source by its package, and build tools keep those here.
    if (recorded.ends_with(".java") || recorded.ends_with(".kt") || recorded.ends_with(".scala"))
      for (const char* folder :
           {"src/", "src/main/java/", "src/test/java/", "src/main/kotlin/", "src/main/scala/"})
        places.push_back(folder + recorded);
    return places;
  }

  const source_text& find(const std::string& recorded) {
    for (const std::string& place : places_for(recorded)) {
      const file opened = file::open_regular(place);
      std::error_code problem;
      const std::string real_path = std::filesystem::canonical(place, problem).string();
      if (!opened || problem) continue;
      const auto [entry, is_new] = found_.try_emplace(real_path);
      if (is_new && on_read_) on_read_(real_path);
      // The stated size bounds the read: some files of /proc never end.
      if (is_new)
        entry->second = {place, real_path, to_nanoseconds(opened.status().st_mtim),
                         source_lines(opened.read_at(0, opened.size()))};
      return entry->second;
    }
    return missing_.emplace_back(source_text{recorded});
  }

  source_search search_;
  std::function<void(const std::string&)> on_read_;
  std::map<std::string, const source_text*> by_name_;
  std::map<std::string, source_text> found_;
  std::deque<source_text> missing_;
};

}  // namespace opcore::detail
