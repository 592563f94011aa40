#pragma once

#include <fmt/format.h>

#include <map>
#include <opcore/base/text.hpp>
#include <opcore/model/recording_info.hpp>
#include <set>
#include <vector>

namespace opcore::detail {

/// The warnings of many files: the first of each kind, and how many more files have one like it.
class warning_digest {
 public:
  void add(const std::string& path, const std::vector<notice>& warnings) {
    std::set<std::string> counted;
    for (const notice& each : warnings) {
      const std::string& kind = each.remedy.empty() ? each.text : each.remedy;
      const auto entry =
          kinds_.try_emplace(kind, notice{"in " + path + ": " + each.text, each.remedy}, 0).first;
      if (counted.insert(kind).second) ++entry->second.second;
    }
  }

  [[nodiscard]] std::vector<notice> all() const {
    std::vector<notice> found;
    for (const auto& each : kinds_) {
      const auto& [first, files] = each.second;
      found.push_back(first);
      if (files > 1)
        found.back().text += fmt::format(" (and likewise in {})", quantity(files - 1, "more file"));
    }
    return found;
  }

 private:
  std::map<std::string, std::pair<notice, std::uint64_t>> kinds_;
};

}  // namespace opcore::detail
