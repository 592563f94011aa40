#pragma once

#include <linux/magic.h>

#include <opcore/record/process/process_info.hpp>

// Finds the very file that a process has mapped. Its path may mean another file in our mount
// namespace, and may be rebuilt or deleted at any time.
namespace opcore::detail {

/// How a file was reached: by the mapping's path as the mapping process itself sees it, or not.
enum class found_by : std::uint8_t { own_path, other_way };

/// Whether `source` has the device and inode that the kernel gave for the mapping.
inline bool has_mapped_inode(const file& source, const mapping_record& mapped, found_by route) {
  constexpr std::uint32_t bcachefs = 0xca451a4e;
  const file_status status = source.status();
  if (status.st_ino == mapped.inode && status.st_dev == mapped.device) return true;
  // These give `stat` a device for each layer or subvolume, and mappings another. An overlay may
  // also give mappings the inode of the layer below it.
  const std::uint32_t system = file_system_of(source);
  if (system == OVERLAYFS_SUPER_MAGIC && route == found_by::own_path) return true;
  return status.st_ino == mapped.inode &&
         (system == OVERLAYFS_SUPER_MAGIC || system == BTRFS_SUPER_MAGIC || system == bcachefs);
}

/// Through what a process or thread has in use, which also reaches a file that has been deleted.
/// The inode of such a file cannot have been reused.
inline file open_file_in_use(pid_t id, const mapping_record& mapped) {
  // Only root may open the first.
  std::vector<std::string> links{
      fmt::format("map_files/{:x}-{:x}", mapped.start.value, mapped.start.value + mapped.length),
      "exe"};
  if (mapped.deleted)
    for (const std::string& each : list_directory(proc_path(id, "fd")))
      links.push_back("fd/" + each);
  for (const std::string& link : links) {
    mapping_record target;
    target.set_path(read_link(proc_path(id, link)));
    const bool is_descriptor = link.starts_with("fd/");
    if (target.path.empty() || (is_descriptor && target.path != mapped.path)) continue;
    const bool is_same_link = target.path == mapped.path && !is_descriptor;
    file source = file::open_regular(proc_path(id, link));
    // A mapping without a time has just been read from /proc, so the link is still its own.
    if (source &&
        ((is_same_link && mapped.time == 0) ||
         has_mapped_inode(source, mapped, is_same_link ? found_by::own_path : found_by::other_way)))
      return source;
  }
  return {};
}

/// An inode's number is soon reused, so a file that has changed since it was mapped may be another.
inline file open_unchanged_file(const std::string& path, const mapping_record& mapped,
                                found_by route) {
  file source = file::open_regular(path);
  if (!source || !has_mapped_inode(source, mapped, mapped.deleted ? found_by::other_way : route))
    return {};
  const std::uint64_t mapped_at = now(CLOCK_REALTIME) - (now() - mapped.time);
  const bool is_older = mapped.time == 0 || to_nanoseconds(source.status().st_ctim) <= mapped_at;
  return is_older ? std::move(source) : file{};
}

/// Not open if the file cannot be reached any more. `parent`, if it is not 0, stands in for a
/// process that has already left its container.
inline file open_mapped_file(const mapping_record& mapped, pid_t parent = 0) {
  // A main thread that has exited leaves its process's entry in /proc empty.
  for (const pid_t id : {mapped.pid, mapped.tid != mapped.pid ? mapped.tid : 0}) {
    if (id == 0) continue;
    file source = open_file_in_use(id, mapped);
    if (!source)
      source = open_unchanged_file(proc_path(id, "root") + mapped.path, mapped, found_by::own_path);
    if (source) return source;
  }
  file source = open_unchanged_file(mapped.path, mapped, found_by::other_way);
  if (source || parent == 0) return source;
  return open_unchanged_file(proc_path(parent, "root") + mapped.path, mapped, found_by::other_way);
}

}  // namespace opcore::detail
