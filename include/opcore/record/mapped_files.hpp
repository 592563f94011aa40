#pragma once

#include <opcore/object/binary.hpp>
#include <opcore/record/process_info.hpp>

namespace opcore::detail {

/// Opens the very file that a process has mapped, and holds it: the path may mean another file in
/// our mount namespace, and may be rebuilt or deleted at any time.
class mapped_files {
 public:
  struct opened {
    std::shared_ptr<binary> code;
    std::string content_hash;
  };

  explicit mapped_files(std::shared_ptr<file_search> search) : search_{std::move(search)} {}

  /// Null if the file cannot be reached any more.
  const opened* open(const mapping_record& mapped) {
    const auto known = by_build_id_.find(mapped.build_id);
    if (known != by_build_id_.end() && known->second->code->elf().path() == mapped.path &&
        !known->second->code->elf().changed())
      return known->second;
    const std::string by_range = proc_path(
        mapped.pid,
        fmt::format("map_files/{:x}-{:x}", mapped.start.value, mapped.start.value + mapped.length));
    // Only root may open the first. The first two reach a file that has been deleted.
    for (const std::string& link : {by_range, proc_path(mapped.pid, "exe")}) {
      mapping_record target;
      target.set_path(read_link(link));
      if (const opened* found =
              try_file(link, mapped, true, target.path == mapped.path && mapped.time == 0))
        return found;
    }
    for (const std::string& path : {proc_path(mapped.pid, "root") + mapped.path, mapped.path})
      if (const opened* found = try_file(path, mapped, false, false)) return found;
    return nullptr;
  }

 private:
  using file_identity = std::tuple<dev_t, ino_t, off_t, std::uint64_t>;

  /// An inode's number is soon reused, so a file that was changed after it was mapped may be
  /// another.
  static bool is_older_than(const file_status& status, const mapping_record& mapped) {
    return mapped.time == 0 ||
           to_nanoseconds(status.st_ctim) <= now(CLOCK_REALTIME) - (now() - mapped.time);
  }

  /// `is_held`: the process has the file in use, so its inode cannot have been reused.
  /// `is_certain`: it is the mapped file, whatever an overlay file system says of its inode.
  const opened* try_file(const std::string& path, const mapping_record& mapped, bool is_held,
                         bool is_certain) {
    file source = file::open_regular(path);
    if (!source) return nullptr;
    const file_status status = source.status();
    const bool has_inode =
        status.st_ino == mapped.inode && (is_held || is_older_than(status, mapped));
    if (mapped.build_id.empty() && !has_inode && !is_certain) return nullptr;

    const file_identity identity{status.st_dev, status.st_ino, status.st_size,
                                 to_nanoseconds(status.st_mtim)};
    auto known = files_.find(identity);
    auto fresh = known == files_.end() ? elf_file::open(std::move(source), mapped.path) : nullptr;
    const elf_file* elf = known == files_.end() ? fresh.get() : &known->second.code->elf();
    if (elf == nullptr ||
        (!mapped.build_id.empty() && !same_build_id(mapped.build_id, elf->build_id())))
      return nullptr;
    if (fresh) {
      std::string hash = fresh->build_id().empty() ? content_hash(fresh->source()) : "";
      auto code = std::make_shared<binary>(std::move(fresh), mapped.path, search_,
                                           proc_path(mapped.pid, "root"));
      known = files_.emplace(identity, opened{std::move(code), std::move(hash)}).first;
    }
    if (!mapped.build_id.empty()) by_build_id_[mapped.build_id] = &known->second;
    return &known->second;
  }

  std::shared_ptr<file_search> search_;
  std::map<file_identity, opened> files_;
  std::map<std::string, const opened*> by_build_id_;
};

}  // namespace opcore::detail
