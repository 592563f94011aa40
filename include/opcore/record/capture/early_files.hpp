#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <memory>
#include <opcore/base/host.hpp>
#include <opcore/record/capture/mapped_file.hpp>

namespace opcore::detail {

/// A file that was opened as soon as its mapping was reported.
struct early_file {
  mapping_record mapped;
  file source;
  std::uint64_t modified = 0;
  std::shared_ptr<void> ticket{};  ///< Counts the files that are open.

  /// Its inode cannot have been reused while it was open, but it can have been written to.
  [[nodiscard]] bool serves(const mapping_record& later) const {
    return later.device == mapped.device && later.inode == mapped.inode &&
           later.time >= mapped.time && to_nanoseconds(source.status().st_mtim) == modified;
  }
};

/// Opens newly mapped files on the thread that drains the rings. By the time that their records are
/// processed, as after a large binary has been read, a short-lived file may have been deleted.
class early_opener {
 public:
  /// Nothing for a file that has been met before, or if too many are waiting.
  std::optional<early_file> open(record raw, std::uint64_t time, const perf_event_attr& writer) {
    constexpr std::size_t most_remembered = 4096;
    if (raw.type() != PERF_RECORD_MMAP2 || tickets_.use_count() > most_open_) return std::nullopt;
    mapping_record mapped = decode_mapping(raw, time, writer);
    if (mapped.inode == 0 || !mapped.executable) return std::nullopt;
    if (met_.size() == most_remembered) met_.clear();
    // The device, the inode and its generation, which tells a rebuilt file from the one before.
    if (!met_.insert(std::string{raw.body().substr(32, 24)} + mapped.path).second)
      return std::nullopt;
    file source = open_mapped_file(mapped);
    if (!source) return std::nullopt;
    const std::uint64_t modified = to_nanoseconds(source.status().st_mtim);
    return early_file{std::move(mapped), std::move(source), modified, tickets_};
  }

 private:
  long most_open_ = static_cast<long>(std::min<std::size_t>(free_descriptors() / 16, 256));
  std::shared_ptr<void> tickets_ = std::make_shared<char>();
  boost::unordered_flat_set<std::string> met_;
};

}  // namespace opcore::detail
