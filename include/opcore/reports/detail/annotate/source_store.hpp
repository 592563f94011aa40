#pragma once

#include <functional>
#include <opcore/base/duration.hpp>
#include <opcore/base/io/file.hpp>
#include <opcore/base/pattern.hpp>
#include <opcore/reports/annotation.hpp>

namespace opcore::detail {

/// Where source files are looked for, and which are wanted.
struct source_search {
  std::vector<std::string> base_dirs;    ///< The first that matches is cut from a path.
  std::vector<std::string> search_dirs;  ///< The rest is tried below each of these.
  std::string root;
  std::vector<std::string> included;
  std::vector<std::string> excluded;

  [[nodiscard]] std::vector<std::string> places_for(const std::string& recorded) const {
    std::string_view rest = recorded;
    for (std::string base : base_dirs) {
      if (!base.ends_with('/')) base += '/';
      if (!recorded.starts_with(base)) continue;
      rest.remove_prefix(base.size());
      break;
    }
    if (rest.starts_with('/')) rest.remove_prefix(1);
    std::vector<std::string> places;
    places.reserve(search_dirs.size() + 2);
    for (const std::string& folder : search_dirs)
      places.push_back(folder + "/" + std::string{rest});
    if (!root.empty() && recorded.starts_with('/')) places.push_back(root + recorded);
    places.push_back(recorded);
    return places;
  }

  /// A glob may match the whole path, the file's name or that of any folder. Exclusion wins.
  [[nodiscard]] bool wants(const std::string& path) const {
    const auto names_it = [&](const std::string& pattern) {
      return matches(pattern, path) || std::ranges::any_of(split(path, '/'), [&](auto part) {
               return matches(pattern, std::string{part});
             });
    };
    return (included.empty() || std::ranges::any_of(included, names_it)) &&
           std::ranges::none_of(excluded, names_it);
  }
};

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
  /// `on_read` is given the real path of each file, before any of its text is handed out.
  explicit source_store(source_search search, std::function<void(const std::string&)> on_read = {})
      : search_{std::move(search)}, on_read_{std::move(on_read)} {}

  [[nodiscard]] const source_search& search() const { return search_; }

  const source_text& open(const std::string& recorded) {
    const auto [entry, is_new] = by_name_.try_emplace(recorded);
    if (is_new) entry->second = &find(recorded);
    return *entry->second;
  }

 private:
  const source_text& find(const std::string& recorded) {
    for (const std::string& place : search_.places_for(recorded)) {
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
