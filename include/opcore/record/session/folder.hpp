#pragma once

#include <sys/file.h>

#include <opcore/base/io/staged_file.hpp>
#include <opcore/sources/session_runs.hpp>

namespace opcore::detail {

/// The sole right to change a session directory. It ends with our process, so is never stale.
class session_folder {
 public:
  explicit session_folder(const std::string& path)
      : top_{path, missing_folders::create_for_caller},
        samples_{top_.below("samples", missing_folders::create_for_caller)},
        lock_{samples_.open(".", O_RDONLY | O_DIRECTORY)} {
    if (!lock_) samples_.fail(errno, samples_.path());
    if (::flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw error{"another operf or opcontrol is recording there", path,
                  "Wait for it. Choose another place with --session-dir DIR."};
    runs_ = session_runs::of(path, rotated_runs_of(path));
  }

  [[nodiscard]] const std::string& path() const { return top_.path(); }
  [[nodiscard]] const output_folder& top() const { return top_; }
  [[nodiscard]] const output_folder& samples() const { return samples_; }
  [[nodiscard]] bool holds_oprofile_session() const { return is_directory(find_session(path())); }

  /// Removes the current session, in whatever form it is.
  void reset() {
    for (const std::string& name : current_rotated_files()) samples_.remove(name);
    samples_.remove("current");
    samples_.remove(recording_name("current"));
    runs_.current.reset();
    store_runs();
  }

  /// Throws if `keep_as_previous` would replace a file that must stay.
  void check_previous() const {
    const std::string name = recording_name("previous");
    if (!find_session(path()).empty())
      check_replaceable(samples_, name, file_content::recording, samples_.path_of(name));
  }

  /// The current session, if there is one, takes the place of the previous one. No rotated file is
  /// moved or removed. `next` is the rotated run that becomes the current session, if one does.
  void keep_as_previous(std::optional<std::uint64_t> next = std::nullopt) {
    check_previous();
    if (holds_oprofile_session()) {
      samples_.remove("previous");
      samples_.remove(recording_name("previous"));
    }
    const bool has_moved = rename_current(samples_, "previous");
    if (has_moved || runs_.current)
      runs_ = {.previous = runs_.current, .previous_file_counts = has_moved};
    runs_.current = next;
    store_runs();
  }

  /// Call before adding to the current session, so that the new file is known as part of it.
  void keep_as_current() const { store_runs(); }

  /// Rotated files go into a folder of that name, out of the reach of `--keep`. False if there is
  /// no current session.
  bool save(const std::string& name) {
    check_free(name);
    const std::vector<std::string> rotated = current_rotated_files();
    const output_folder place =
        rotated.empty() ? samples_ : samples_.below(name, missing_folders::create_for_caller);
    for (const std::string& each : rotated) move(each, place, each);
    const bool has_moved = rename_current(place, name);
    runs_.current.reset();
    if (name == "previous") runs_ = {};
    store_runs();
    return has_moved || !rotated.empty();
  }

  void check_free(const std::string& name) const {
    if (name.empty() || name[0] == '.' || name == "current" ||
        name.find_first_of("/,") != std::string::npos)
      throw error{"'" + name + "' cannot name a session", "",
                  "Choose a name without slashes or commas, other than 'current'."};
    if (!find_session(path(), name).empty() || !session_parts(path(), name).empty())
      throw error{"the session '" + name + "' already exists", path(), "Choose another name."};
  }

 private:
  [[nodiscard]] std::vector<std::string> current_rotated_files() const {
    std::vector<std::string> names;
    if (!runs_.current) return names;
    rotated_runs runs = rotated_runs_of(path());
    for (const std::string& each : runs[*runs_.current]) names.emplace_back(base_name(each));
    return names;
  }

  void store_runs() const {
    const rotated_runs runs = rotated_runs_of(path());
    if (runs.empty()) {
      std::ignore = samples_.unlink(session_runs::file_name);  // Without runs it is not read.
      return;
    }
    staged_file out{samples_, session_runs::file_name, file_content::report, 0644};
    out.write(runs_.text(runs));
    out.publish();
  }

  /// False if the current session has neither a recording nor OProfile's folder.
  [[nodiscard]] bool rename_current(const output_folder& into, const std::string& name) const {
    const bool is_folder = holds_oprofile_session();
    const std::string from = is_folder ? "current" : recording_name("current");
    if (!samples_.status_of(from)) return false;
    move(from, into, is_folder ? name : recording_name(name));
    return true;
  }

  void move(const std::string& from, const output_folder& into, const std::string& to) const {
    if (!samples_.rename(from, into, to))
      samples_.fail(errno, samples_.path_of(from), "cannot keep it as " + into.path_of(to) + ": ");
  }

  output_folder top_;
  output_folder samples_;
  file lock_;
  session_runs runs_;
};

}  // namespace opcore::detail
