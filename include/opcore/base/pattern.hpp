#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <opcore/base/error.hpp>
#include <opcore/base/text.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opcore::detail {

/// A shell glob in which `*` crosses `/`. The exact text is tried first, so that `[vdso]` and
/// `operator[]` need no quoting.
inline bool matches(const std::string& pattern, const std::string& text) {
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

/// A glob may match the whole path, the file's name, or the name or path of any folder.
inline bool matches_path(std::string pattern, const std::string& path) {
  if (pattern.size() > 1 && pattern.ends_with('/')) pattern.pop_back();
  return matches(pattern, path) || matches(pattern + "/*", path) || matches("*/" + pattern, path) ||
         matches("*/" + pattern + "/*", path);
}

inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// "Did you mean 'x'? " for the known word nearest to a mistyped one, or nothing if none is near.
template <class Words>
std::string suggestion(std::string_view typed, const Words& known) {
  const std::string wanted = to_lower(typed);
  std::size_t best = std::clamp<std::size_t>((typed.size() + 2) / 3, 1, 4) + 1;
  std::string text;
  for (const std::string_view word : known) {
    if (std::max(word.size(), typed.size()) - std::min(word.size(), typed.size()) >= best) continue;
    if (const auto distance = edit_distance(wanted, to_lower(word)); distance < best) {
      best = distance;
      text = "Did you mean '" + std::string{word} + "'? ";
    }
  }
  return text;
}

/// The position of `typed` among `known`. Otherwise an error that lists them.
template <class Words>
std::size_t choose(std::string_view typed, const Words& known, std::string_view what) {
  const auto found = std::find(known.begin(), known.end(), typed);
  if (found != known.end()) return static_cast<std::size_t>(found - known.begin());
  throw error{"'" + std::string{typed} + "' is not " + std::string{what}, "",
              suggestion(typed, known) + "The choices are " + join(known, ", ") + "."};
}

}  // namespace opcore::detail
