#pragma once

#include <opcore/record/recording_file.hpp>
#include <opcore/sources/rotation.hpp>

namespace opcore::detail {

struct rotation_options {
  std::optional<std::chrono::nanoseconds> interval{};
  std::optional<std::size_t> keep{};  ///< How many files, with the one that is being written.
};

/// Names the files of a recording that is cut at intervals, and removes the oldest.
class rotating_files {
 public:
  /// A named file gives the stem. In a folder or a session directory the stem is the host.
  rotating_files(const destination& place, std::string host, std::optional<std::size_t> keep)
      : keep_{keep} {
    std::ranges::replace(host, '/', '_');
    if (host.empty()) host = "host";
    constexpr std::string_view suffix = ".opcore";
    if (place.file.empty()) {
      stem_ = session_.emplace(place.session_dir).samples() + "/" + host;
    } else if (place.file.ends_with('/') || is_directory(place.file)) {
      stem_ = place.file + (place.file.ends_with('/') ? "" : "/") + host;
      create_folder(directory_of(stem_), "Give -o a folder that you may write to.");
    } else {
      stem_ = place.file.substr(
          0, place.file.size() - (place.file.ends_with(suffix) && base_name(place.file) != suffix
                                      ? suffix.size()
                                      : 0));
    }
  }

  /// What all the files' paths match, in a shell.
  [[nodiscard]] std::string pattern() const { return stem_ + "-*.opcore"; }

  [[nodiscard]] destination next() const {
    std::uint64_t time = now(CLOCK_REALTIME);
    while (exists(rotated_path(stem_, time))) time += 1'000'000;
    return {.file = rotated_path(stem_, time)};
  }

  /// Call when a new file has taken its name.
  void make_way_for(const std::string& newest) const {
    if (session_) session_->keep_as_previous();
    if (!keep_) return;
    std::vector<std::string> older = rotated_files(directory_of(stem_));
    std::erase_if(older, [&](const std::string& each) {
      return rotated_stem(base_name(each)) != base_name(stem_) ||
             base_name(each) == base_name(newest) || is_being_recorded(each);
    });
    for (std::size_t i = 0; i + *keep_ <= older.size(); ++i)
      if (::unlink(older[i].c_str()) != 0 && errno != ENOENT)
        throw error{"cannot remove it, as --keep asks: " + errno_text(errno), older[i],
                    "Remove it yourself, or record somewhere else."};
  }

 private:
  std::optional<std::size_t> keep_;
  std::optional<session_folder> session_;
  std::string stem_;
};

}  // namespace opcore::detail
