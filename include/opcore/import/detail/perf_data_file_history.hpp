#pragma once

#include <linux/magic.h>

#include <opcore/import/detail/perf_data_clock.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// What the file at a mapping's path, on the machine that recorded it, says about being that
/// mapping's file.
///
/// A new link or a change of mode moves a file's ctime, and perf itself links each binary into
/// `~/.debug` when it ends. So only the times of the content and the inode's number are evidence.
class file_history {
 public:
  file_history(const std::string& path, const mapping_record& mapped,
               const perf_data_clock& clock) {
    const file source = file::open_regular(path);
    if (!source) return;
    status_ = source.status();
    // An overlay makes a file anew to link it, and may give mappings the inode of a lower layer.
    const bool is_in_overlay = file_system_of(source) == OVERLAYFS_SUPER_MAGIC;
    const std::uint64_t touched = to_nanoseconds(status_->st_ctim);
    const std::uint64_t written = std::min(
        touched,
        std::max(to_nanoseconds(status_->st_mtim), is_in_overlay ? 0 : birth_time(source)));
    const bool is_touched = clock.may_be_later(touched, mapped.time);
    is_touched_ = is_touched && status_->st_nlink == 1;
    is_other_inode_ = mapped.deleted || (mapped.inode != 0 && status_->st_ino != mapped.inode &&
                                         (!is_in_overlay || is_touched_));
    is_rewritten_ = clock.may_be_later(written, mapped.time);
    is_replaced_ = is_rewritten_ || (is_other_inode_ && is_touched);
    came_later_ = clock.is_after_recording(is_rewritten_ ? written : touched);
  }

  [[nodiscard]] bool exists() const { return status_.has_value(); }

  /// Whether nothing at all speaks against it, for a file that no build id vouches for.
  [[nodiscard]] bool is_untouched() const {
    return exists() && !is_rewritten_ && !is_other_inode_ && !is_touched_;
  }

  /// Whether it was another file than the mapped one when perf ended, and read its build id.
  [[nodiscard]] bool may_have_misled_perf() const {
    return (is_rewritten_ || is_other_inode_) && !came_later_;
  }

  /// Whether `candidate` is this file, and this file has taken the mapped one's place.
  [[nodiscard]] bool rules_out(const file_status& candidate) const {
    return is_replaced_ && candidate.st_dev == status_->st_dev &&
           candidate.st_ino == status_->st_ino;
  }

  /// Equal for two mappings of one path if the answers above are.
  [[nodiscard]] unsigned verdict() const {
    return (is_untouched() ? 1U : 0U) | (is_replaced_ ? 2U : 0U);
  }

 private:
  std::optional<file_status> status_;
  bool is_touched_ = false;  // Its ctime has moved, and no link explains that.
  bool is_other_inode_ = false;
  bool is_rewritten_ = false;
  bool is_replaced_ = false;
  bool came_later_ = false;
};

}  // namespace opcore::detail
