#pragma once

#include <sys/file.h>

#include <opcore/base/io/staged_file.hpp>
#include <opcore/record/session/folder.hpp>
#include <opcore/sources/opcore/chunk.hpp>

namespace opcore::detail {

/// Where a recording goes: a named file, or else the current session of a session directory.
struct destination {
  std::string file{};
  std::string session_dir = local_session_dir;
  bool appends = false;
};

/// A recorder holds a lock on its file for as long as it samples.
inline bool is_being_recorded(const std::string& path) {
  const file opened = file::open_regular(path, O_NOFOLLOW);
  return opened && ::flock(opened.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/// The file of a recording. Nothing that was there is touched until `begin` is called.
class recording_file {
 public:
  explicit recording_file(const destination& place)
      : session_{place.file.empty() ? std::make_shared<session_folder>(place.session_dir)
                                    : nullptr},
        appends_{place.appends},
        out_{session_ ? stage_in(*session_)
                      : staged_file{place.file, file_content::recording, permissions}} {
    if (session_ && !appends_) session_->check_previous();
    if (!session_ && is_being_recorded(path()))
      throw error{"another recorder is writing to it", path(), "Give -o another file."};
    prepare();
  }

  /// Adds to the current session of a directory that is ours already.
  explicit recording_file(std::shared_ptr<session_folder> session)
      : session_{std::move(session)}, appends_{true}, out_{stage_in(*session_)} {
    prepare();
  }

  [[nodiscard]] const std::string& path() const { return out_.path(); }
  /// After a failure the file may end in half a chunk, and nothing more can be added.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  void write(std::string_view content) {
    has_failed_ = true;
    out_.write(content);
    has_failed_ = false;
  }

  /// Gives the file its name. The session that was current becomes the previous one.
  void begin() {
    if (session_) appends_ ? session_->keep_as_current() : session_->keep_as_previous();
    out_.publish();
  }

  /// Tells those who follow the file that no more samples will come.
  void end() const { ::flock(out_.data().descriptor(), LOCK_UN); }

 private:
  static constexpr mode_t permissions = 0600;

  static staged_file stage_in(const session_folder& session) {
    return {session.samples(), recording_name("current"), file_content::recording, permissions};
  }

  /// `sudo operf` is usually followed by a plain `opreport`, even of root's session directory.
  void give_to_caller() const {
    const auto& caller = sudo_caller();
    if (!caller) return;
    // Some file systems have no owners, and the recording is good all the same.
    [[maybe_unused]] const int result =
        ::fchown(out_.data().descriptor(), caller->user, caller->group);
  }

  void prepare() {
    if (out_.is_staged()) {
      give_to_caller();
      ::flock(out_.data().descriptor(), LOCK_EX | LOCK_NB);
    }
    write(native::file_header());
    if (appends_ && session_ && session_->holds_oprofile_session())
      throw error{"cannot append to OProfile's sample files", session_->path(),
                  "Convert them first: opimport " + session_->path() + " -o " + path()};
    if (appends_ && out_.is_staged()) copy_earlier_chunks();
  }

  /// A killed recorder may have left half a chunk, behind which nothing could be read.
  void copy_earlier_chunks() try {
    const file earlier = out_.open_earlier();
    if (!earlier && errno == ENOENT) return;
    if (!earlier) throw malformed{errno_text(errno)};
    if (earlier.size() == 0) return;
    if (earlier.read_at(0, native::file_header_size) != native::file_header())
      throw malformed{"it is not a recording of this version"};
    std::uint64_t at = native::file_header_size;
    while (const auto chunk = native::chunk_place::at(earlier, at, earlier.size())) {
      write(byte_writer{}.write(chunk->header).append(chunk->read_stored(earlier)).data());
      at = chunk->end();
    }
  } catch (const malformed& damage) {
    throw error{"cannot append to it: " + damage.cause(), path(),
                "Record without --append. For opcontrol, use --save or --reset first."};
  }

  std::shared_ptr<session_folder> session_;
  bool appends_;
  bool has_failed_ = false;
  staged_file out_;
};

}  // namespace opcore::detail
