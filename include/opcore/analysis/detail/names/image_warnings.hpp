#pragma once

#include <opcore/analysis/detail/names/syntax.hpp>
#include <opcore/model/recording_info.hpp>

namespace opcore::detail {

/// Makes one warning of all the images that lack something for the same reason.
class image_warnings {
 public:
  void add(const std::string& label, std::uint64_t samples, const notice& why) {
    auto same = std::ranges::find_if(groups_, [&](const group& each) {
      return each.why.text == why.text && general(each.why.remedy) == general(why.remedy);
    });
    if (same == groups_.end()) same = groups_.insert(same, {why});
    same->samples += samples;
    if (std::ranges::count(same->labels, label) == 0) same->labels.push_back(label);
  }

  /// `lead(samples, images)` gives the start of a warning.
  template <class Lead>
  void write_to(std::vector<notice>& out, Lead lead) const {
    for (auto [why, labels, samples] : groups_) {
      if (labels.size() > 1) {
        for (std::string& each : labels) each = std::string{base_name(each)};
        replace_all(why.text, "the file is ", "the files are ");
        why.remedy = general(why.remedy);
      }
      const std::string start = lead(samples, list_some(labels));
      out.push_back({why.text.empty() ? start : start + ": " + why.text, why.remedy});
    }
  }

 private:
  struct group {
    notice why;
    std::vector<std::string> labels{};
    std::uint64_t samples = 0;
  };

  /// A remedy as it holds for several files.
  static std::string general(std::string remedy) {
    if (const std::size_t at = remedy.find(" (build id "); at != std::string::npos)
      remedy.erase(at, remedy.find(')', at) + 1 - at);
    replace_all(remedy, " it with ", " them with ");
    replace_all(remedy, " its ", " their ");
    return remedy;
  }

  std::vector<group> groups_;
};

}  // namespace opcore::detail
