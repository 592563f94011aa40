#pragma once

#include <opcore/record/session/file.hpp>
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
      stem_ = session_.emplace(place.session_dir).samples().path_of(host);
      session_->check_previous();
    } else if (place.file.ends_with('/') || is_directory(place.file)) {
      stem_ = output_folder{place.file, missing_folders::create_for_caller}.path_of(host);
    } else {
      stem_ = place.file.substr(
          0, place.file.size() - (place.file.ends_with(suffix) && base_name(place.file) != suffix
                                      ? suffix.size()
                                      : 0));
    }
  }

  /// What all the files' paths match, in a shell.
  [[nodiscard]] std::string pattern() const { return stem_ + "-*.opcore"; }

  /// For `recording_info::run`.
  [[nodiscard]] std::uint64_t run() const { return run_; }

  [[nodiscard]] destination next() const {
    std::uint64_t time = now(CLOCK_REALTIME);
    while (exists(rotated_path(stem_, time))) time += 1'000'000;
    return {.file = rotated_path(stem_, time)};
  }

  /// Call when a new file has taken its name.
  void make_way_for(const std::string& newest) {
    if (session_ && !std::exchange(has_begun_, true)) session_->keep_as_previous(run_);
    if (!keep_) return;
    const output_folder folder{directory_of(stem_)};
    std::vector<std::string> older = rotated_files(directory_of(stem_));
    std::erase_if(older, [&](const std::string& each) {
      const std::string name{base_name(each)};
      if (rotated_stem(name) != base_name(stem_) || name == base_name(newest)) return true;
      const auto status = folder.status_of(name);
      return !status || is_read_only(*status) || is_being_recorded(each);
    });
    for (std::size_t i = 0; i + *keep_ <= older.size(); ++i)
      if (!folder.unlink(std::string{base_name(older[i])}))
        folder.fail(errno, older[i], "cannot remove it, as --keep asks: ");
  }

 private:
  std::optional<std::size_t> keep_;
  std::optional<session_folder> session_;
  std::string stem_;
  std::uint64_t run_ = now(CLOCK_REALTIME);
  bool has_begun_ = false;
};

}  // namespace opcore::detail
