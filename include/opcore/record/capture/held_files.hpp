#pragma once

#include <opcore/object/binary.hpp>
#include <opcore/record/capture/cpu_throttle.hpp>
#include <opcore/record/capture/early_files.hpp>
#include <set>
#include <unordered_map>

namespace opcore::detail {

/// Keeps the files of the recorded processes open for as long as one of them maps the file, so that
/// it can be read after it has been replaced or deleted. It holds none for longer: an open file
/// keeps its disk space, and keeps its file system from being unmounted.
///
/// Closing a file keeps the tables that were read from it, for the next process that maps it.
class held_files {
 public:
  struct entry {
    std::unique_ptr<binary> code{};  ///< Null if the file is not ELF.
    std::string content_hash{};
    mapping_record last_mapping{};
    std::size_t mappings = 0;
    std::uint64_t last_use = 0;
    std::uint64_t needed_until = 0;  ///< Samples up to this time may be in it, mapped or not.
    std::uint64_t closed_ctime = 0;  ///< Tells the closed file from a later one with its inode.
  };
  using held = std::shared_ptr<entry>;

  explicit held_files(std::shared_ptr<file_search> search) : search_{std::move(search)} {}

  /// For `map`, in case the file has gone by then.
  void offer(early_file opened) { early_.push_back(std::move(opened)); }

  /// Null if the file cannot be reached any more.
  held map(const mapping_record& mapped) {
    process& owner = processes_[mapped.pid];
    held found = find(mapped, owner.parent);
    if (!found || !found->code) return found;
    found->last_mapping = mapped;
    found->last_use = ++uses_;
    const auto is_of_file = [&](const auto& each) { return each->source == found; };
    if (std::ranges::none_of(owner.mappings, is_of_file))
      owner.mappings.push_back(std::make_shared<mapping>(found, mapped));
    return found;
  }

  /// A file that the process has had mapped within that range, with its mapping; or null.
  std::pair<held, mapping_record> mapped_within(const mapping_record& range) {
    for (const auto& each : processes_[range.pid].mappings)
      if (each->record.start < range.start + range.length &&
          range.start < each->record.start + each->record.length)
        return {each->source, each->record};
    return {};
  }

  void fork(pid_t parent, pid_t child) {
    process copy{parent, processes_[parent].mappings};
    processes_[child] = std::move(copy);
  }
  void exec(pid_t pid) { processes_[pid].mappings.clear(); }
  void end(pid_t pid) { processes_.erase(pid); }

  /// Call before each use of its code. False if it was closed, and cannot be reached any more.
  bool keep_open(const held& wanted) {
    wanted->last_use = ++uses_;
    if (wanted->code->elf().source()) return true;
    const auto listed = by_identity_.find(identity_of(wanted->code->elf().status()));
    if (listed == by_identity_.end() || listed->second != wanted) return false;
    if (reopen(wanted, open_mapped_file(present_mapping_of(wanted)))) return true;
    by_identity_.erase(listed);  // What is read from it now is empty, so nobody else may get it.
    return false;
  }

  /// Call once all samples up to `time` have been unwound and named.
  void close_unmapped(std::uint64_t time) {
    std::erase_if(early_, [&](const early_file& each) { return each.mapped.time <= time; });
    unmap_checks_.run([&] { forget_unmapped(); });
    std::erase_if(open_, [&](const held& each) {
      const bool is_needed = each->mappings != 0 || each->needed_until > time;
      if (!is_needed) close(each);
      return !is_needed;
    });
  }

  void close_all() {
    early_.clear();
    for (const held& each : std::exchange(open_, {})) close(each);
  }

  /// Roughly the bytes that the files' tables may come to take.
  [[nodiscard]] std::size_t weight() const { return weight_; }

  /// Frees the tables of the files that nobody else refers to.
  void forget_unused() {
    std::erase_if(by_identity_, [](const auto& each) { return each.second.use_count() == 1; });
    build_ids_.clear();
    for (const auto& each : by_identity_) build_ids_.insert(each.second->code->elf().build_id());
  }

 private:
  using file_identity = std::tuple<dev_t, ino_t, off_t, std::uint64_t>;

  /// One process's mapping of a file, which its forked children share.
  struct mapping {
    mapping(held of, mapping_record as) : source{std::move(of)}, record{std::move(as)} {
      ++source->mappings;
    }
    mapping(const mapping&) = delete;
    mapping& operator=(const mapping&) = delete;
    ~mapping() { --source->mappings; }

    held source;
    mapping_record record;
  };

  struct process {
    pid_t parent = 0;
    std::vector<std::shared_ptr<const mapping>> mappings{};
  };

  static file_identity identity_of(const file_status& status) {
    return {status.st_dev, status.st_ino, status.st_size, to_nanoseconds(status.st_mtim)};
  }

  held find(const mapping_record& mapped, pid_t parent) {
    // The inode of a file that we have open cannot have been reused.
    if (const auto known = open_by_inode_.find({mapped.device, mapped.inode});
        known != open_by_inode_.end() && known->second->last_mapping.path == mapped.path &&
        !known->second->code->elf().changed())
      return known->second;
    file source = open_mapped_file(mapped, parent);
    for (const early_file& each : early_)
      if (!source && each.serves(mapped))
        source = file{::fcntl(each.source.descriptor(), F_DUPFD_CLOEXEC, 0)};
    if (!source) return nullptr;
    const file_status status = source.status();
    const auto known = by_identity_.find(identity_of(status));
    if (known != by_identity_.end() && known->second->code->elf().source()) return known->second;
    if (known == by_identity_.end() ||
        (known->second->mappings == 0 &&
         known->second->closed_ctime != to_nanoseconds(status.st_ctim)))
      return add(std::move(source), mapped);
    held closed = known->second;
    closed->last_mapping = mapped;
    return reopen(closed, std::move(source)) ? closed : nullptr;
  }

  held add(file source, const mapping_record& mapped) {
    auto elf = elf_file::open(std::move(source), mapped.path);
    if (!elf) return std::make_shared<entry>();
    // GNU ld's build id leaves out the symbol table, so a second file with one may have other
    // names.
    const bool is_unique = !elf->build_id().empty() && build_ids_.insert(elf->build_id()).second;
    auto added = std::make_shared<entry>(entry{
        .content_hash = is_unique ? "" : content_hash(elf->source()), .last_mapping = mapped});
    weight_ += 32768 + static_cast<std::size_t>(elf->status().st_size) / 8;
    by_identity_[identity_of(elf->status())] = added;
    added->code = std::make_unique<binary>(std::move(elf), mapped.path, search_,
                                           proc_path(mapped.pid, "root"));
    note_opened(added);
    return added;
  }

  bool reopen(const held& closed, file source) {
    if (!closed->code->elf().reopen(std::move(source))) return false;
    note_opened(closed);
    return true;
  }

  /// As a process that maps the file has it, which proves that its inode is still the same.
  [[nodiscard]] mapping_record present_mapping_of(const held& wanted) const {
    if (wanted->mappings == 0) return wanted->last_mapping;
    for (const auto& [pid, owner] : processes_) {
      for (const auto& each : owner.mappings) {
        if (each->source != wanted) continue;
        mapping_record present = each->record;
        present.pid = pid;
        present.time = 0;
        return present;
      }
    }
    return wanted->last_mapping;
  }

  /// Makes room if need be. A file that is still on the disk can be opened again.
  void note_opened(const held& opened) {
    if (most_open_ == 0) most_open_ = std::max<std::size_t>(free_descriptors() / 4, 8);
    if (open_.size() >= most_open_) {
      std::ranges::sort(open_, {}, [](const held& each) { return each->last_use; });
      auto oldest = std::ranges::find_if(open_, [](const held& each) {
        return each->code->elf().source().status().st_nlink != 0;
      });
      if (oldest == open_.end()) oldest = open_.begin();
      close(*oldest);
      open_.erase(oldest);
    }
    open_.push_back(opened);
    open_by_inode_[{opened->last_mapping.device, opened->last_mapping.inode}] = opened;
  }

  void close(const held& opened) {
    opened->closed_ctime = to_nanoseconds(opened->code->elf().source().status().st_ctim);
    opened->code->close_files();
    std::erase_if(open_by_inode_, [&](const auto& each) { return each.second == opened; });
  }

  /// The kernel does not report `munmap`, as in `dlclose`. This asks /proc about just enough
  /// processes to cover every open file, in at most a two-hundredth of a CPU.
  void forget_unmapped() {
    std::set<const entry*> confirmed;
    const auto needs_check = [&](const auto& each) {
      return each->source->code->elf().source() && !confirmed.contains(each->source.get());
    };
    for (auto& [pid, owner] : processes_) {
      if (std::ranges::none_of(owner.mappings, needs_check)) continue;
      const auto present = mappings_of(pid);
      if (!present) continue;
      std::erase_if(owner.mappings, [&](const auto& each) {
        // An overlay file system may show either inode.
        const bool is_mapped = std::ranges::any_of(*present, [&](const mapping_record& found) {
          return found.inode == each->record.inode ||
                 found.inode == each->source->code->elf().status().st_ino;
        });
        if (is_mapped) confirmed.insert(each->source.get());
        if (!is_mapped) each->source->needed_until = now();
        return !is_mapped;
      });
    }
  }

  std::shared_ptr<file_search> search_;
  std::unordered_map<pid_t, process> processes_;
  std::map<file_identity, held> by_identity_;
  std::vector<held> open_;
  std::vector<early_file> early_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, held> open_by_inode_;  // As mappings give it.
  std::set<std::string> build_ids_;
  std::size_t most_open_ = 0;  // Each may have a debug file open as well.
  std::size_t weight_ = 0;
  std::uint64_t uses_ = 0;
  cpu_throttle unmap_checks_{200, 100'000'000};
};

}  // namespace opcore::detail
