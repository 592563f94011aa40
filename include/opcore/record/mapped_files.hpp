#pragma once

#include <opcore/object/binary.hpp>
#include <opcore/record/process_info.hpp>
#include <set>

namespace opcore::detail {

/// Opens the very file that a process has mapped, and holds it: the path may mean another file in
/// our mount namespace, and may be rebuilt or deleted at any time.
class mapped_files {
 public:
  struct opened {
    std::shared_ptr<binary> code;  ///< Null if the file is not ELF.
    std::string content_hash;
  };

  explicit mapped_files(std::shared_ptr<file_search> search) : search_{std::move(search)} {}

  /// Null if the file cannot be reached any more.
  const opened* open(const mapping_record& mapped) {
    if (const auto known = latest_.find({mapped.path, mapped.build_id}); known != latest_.end()) {
      const elf_file& held = known->second->code->elf();
      if (!held.changed() && held.source().status().st_nlink != 0) return known->second;
    }
    // A main thread that has exited leaves its process's entry in /proc empty.
    for (const pid_t id : {mapped.pid, mapped.tid})
      if (const opened* found = open_through(id, mapped)) return found;
    return try_file(mapped.path, mapped, false, false);
  }

  /// Roughly the bytes that the files' tables may come to take.
  [[nodiscard]] std::size_t weight() const { return weight_; }

  /// Closes the files that nobody else holds.
  void close_unused() {
    std::erase_if(latest_, [](const auto& each) { return each.second->code.use_count() == 1; });
    std::erase_if(files_, [](const auto& each) { return each.second.code.use_count() == 1; });
    build_ids_.clear();
    for (const auto& each : files_) build_ids_.insert(each.second.code->elf().build_id());
  }

 private:
  using file_identity = std::tuple<dev_t, ino_t, off_t, std::uint64_t>;

  const opened* open_through(pid_t id, const mapping_record& mapped) {
    // Only root may open the first. All of these reach a file that has been deleted.
    std::vector<std::string> links{
        fmt::format("map_files/{:x}-{:x}", mapped.start.value, mapped.start.value + mapped.length),
        "exe"};
    for (const std::string& each :
         mapped.deleted ? list_directory(proc_path(id, "fd")) : std::vector<std::string>{})
      links.push_back("fd/" + each);
    for (const std::string& link : links) {
      mapping_record target;
      target.set_path(read_link(proc_path(id, link)));
      if (target.path != mapped.path && link.starts_with("fd/")) continue;
      const bool is_certain =
          target.path == mapped.path && mapped.time == 0 && !link.starts_with("fd/");
      if (const opened* found = try_file(proc_path(id, link), mapped, true, is_certain))
        return found;
    }
    return try_file(proc_path(id, "root") + mapped.path, mapped, false, false);
  }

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
    if (elf == nullptr) return mapped.build_id.empty() ? &not_elf_ : nullptr;
    if (!mapped.build_id.empty() && !same_build_id(mapped.build_id, elf->build_id()))
      return nullptr;
    if (fresh) {
      // GNU ld's build id leaves out the symbol table, so a second file with one may have other
      // names.
      const bool is_unique =
          !fresh->build_id().empty() && build_ids_.insert(fresh->build_id()).second;
      std::string hash = is_unique ? "" : content_hash(fresh->source());
      auto code = std::make_shared<binary>(std::move(fresh), mapped.path, search_,
                                           proc_path(mapped.pid, "root"));
      weight_ += 32768 + static_cast<std::size_t>(status.st_size) / 8;
      known = files_.emplace(identity, opened{std::move(code), std::move(hash)}).first;
    }
    if (!mapped.build_id.empty()) latest_[{mapped.path, mapped.build_id}] = &known->second;
    return &known->second;
  }

  std::shared_ptr<file_search> search_;
  opened not_elf_;
  std::size_t weight_ = 0;
  std::map<file_identity, opened> files_;
  std::set<std::string> build_ids_;
  std::map<std::pair<std::string, std::string>, const opened*> latest_;  // By path and build id.
};

}  // namespace opcore::detail
