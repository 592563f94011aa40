#pragma once

#include <sys/file.h>

#include <opcore/base/staged_file.hpp>
#include <opcore/sources/opcore/chunk.hpp>
#include <opcore/sources/session.hpp>

namespace opcore::detail {

/// Where a recording goes: a named file, or else the current session of a session directory.
struct destination {
  std::string file{};
  std::string session_dir = local_session_dir;
  bool appends = false;
};

/// The file of a recording. Nothing that was there is touched until `begin` is called.
class recording_file {
 public:
  explicit recording_file(const destination& place)
      : place_{place},
        lock_{place.file.empty() ? lock_session(place.session_dir) : file{}},
        out_{place.file.empty() ? session_file(place.session_dir) : place.file, 0600} {
    if (out_.is_staged()) give_to_caller(out_.data());
    write(native::file_header());
    if (place.appends && has_oprofile_session())
      throw error{"cannot append to OProfile's sample files", place.session_dir,
                  "Convert them first: opimport " + place.session_dir + " -o " + path()};
    if (place.appends && out_.is_staged()) copy_earlier_chunks();
  }

  [[nodiscard]] const std::string& path() const { return out_.path(); }
  void write(std::string_view content) const { out_.write(content); }

  /// Gives the file its name. The session that was current becomes the previous one.
  void begin() {
    if (has_oprofile_session()) keep_oprofile_session();
    if (lock_ && !place_.appends &&
        ::rename(path().c_str(), session_file(place_.session_dir, "previous").c_str()) != 0 &&
        errno != ENOENT)
      throw error{"cannot keep the previous recording: " + errno_text(errno), path(),
                  "Move it away, or use -o FILE."};
    out_.publish();
  }

 private:
  [[nodiscard]] bool has_oprofile_session() const {
    return lock_ && is_directory(find_session(place_.session_dir));
  }

  void keep_oprofile_session() const {
    const std::string previous = directory_of(path()) + "/previous";
    std::error_code problem;
    std::filesystem::remove_all(previous, problem);
    if (!problem) std::filesystem::remove(session_file(place_.session_dir, "previous"), problem);
    if (!problem) std::filesystem::rename(find_session(place_.session_dir), previous, problem);
    if (problem)
      throw error{"cannot keep the previous session: " + problem.message(), previous,
                  "Move it away, or use -o FILE."};
  }

  /// A killed recorder may have left half a chunk, behind which nothing could be read.
  void copy_earlier_chunks() const try {
    const file earlier = file::open_regular(path(), O_NOFOLLOW);
    if (!earlier && errno == ENOENT) return;
    if (!earlier) throw malformed{errno_text(errno)};
    if (earlier.read_at(0, native::file_header_size) != native::file_header())
      throw malformed{"it is not a recording of this version"};
    std::uint64_t at = native::file_header_size;
    while (const auto chunk = native::chunk_place::at(earlier, at, earlier.size())) {
      write(byte_writer{}.write(chunk->header).append(chunk->read_stored(earlier)).data());
      at = chunk->end();
    }
  } catch (const malformed& damage) {
    throw error{"cannot append to it: " + damage.cause(), path(), "Record without --append."};
  }

  /// `sudo operf` is usually followed by a plain `opreport`.
  static void give_to_caller(const file& created) {
    const auto user = parse_number<uid_t>(environment("SUDO_UID"));
    const auto group = parse_number<gid_t>(environment("SUDO_GID"));
    if (::geteuid() != 0 || !user) return;
    // Some file systems have no owners, and the recording is good all the same.
    [[maybe_unused]] const int result =
        ::fchown(created.descriptor(), *user, group.value_or(static_cast<gid_t>(-1)));
  }

  static file open_folder(const std::string& path, int flags = 0) {
    return file{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags)};
  }

  static void create_folder(const std::string& path) {
    if (is_directory(path)) return;
    if (directory_of(path) != path) create_folder(directory_of(path));
    if (::mkdir(path.c_str(), 0777) == 0) return give_to_caller(open_folder(path, O_NOFOLLOW));
    const int cause = errno;
    if (!is_directory(path))
      throw error{"cannot create the folder: " + errno_text(cause), path,
                  "Choose another place with -d DIR or -o FILE."};
  }

  /// The lock ends with our process, so it is never stale.
  static file lock_session(const std::string& session_dir) {
    const std::string samples = directory_of(session_file(session_dir));
    create_folder(samples);
    file folder = open_folder(samples, O_NOFOLLOW);
    if (!folder)
      throw error{errno == ENOTDIR ? "is a symbolic link, which operf does not write through"
                                   : errno_text(errno),
                  samples, "Choose another place with -d DIR or -o FILE."};
    if (::flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw error{"another operf is recording there", session_dir,
                  "Wait for it, or choose another place with -d DIR or -o FILE."};
    return folder;
  }

  destination place_;
  file lock_;
  staged_file out_;
};

}  // namespace opcore::detail
