#pragma once

#include <opcore/sources/opcore/reader.hpp>
#include <opcore/sources/rotation.hpp>
#include <opcore/sources/session.hpp>

// Rotated files keep their names in DIR/samples, whichever run they are of. Each says its run, and
// DIR/samples/.runs says which runs are the sessions "current" and "previous".
namespace opcore::detail {

/// Rotated files by `recording_info::run`. Those that name no run are run 0.
using rotated_runs = std::map<std::uint64_t, std::vector<std::string>>;

inline rotated_runs rotated_runs_of(const std::string& session_dir) {
  rotated_runs runs;
  std::uint64_t run = 0;
  for (std::string& path : rotated_files(session_dir + "/samples")) {
    // A file whose start cannot be read goes with the one before it.
    if (const auto info = native::reader::info_of(file::open_regular(path))) run = info->run;
    runs[run].push_back(std::move(path));
  }
  return runs;
}

/// The rotated runs that are part of the two sessions.
struct session_runs {
  static constexpr const char* file_name = ".runs";

  std::optional<std::uint64_t> current{};  ///< `current.opcore`, if any, was appended to it.
  std::optional<std::uint64_t> previous{};
  bool previous_file_counts = true;  ///< False if `previous.opcore` is of a still earlier run.

  /// As stored, unless a run has come since by other means, such as copying.
  static session_runs of(const std::string& session_dir, const rotated_runs& runs) {
    if (runs.empty()) return {};
    const std::string text = read_file(session_dir + "/samples/" + file_name).value_or("");
    std::map<std::string_view, std::optional<std::uint64_t>> stored;
    for_each_line(text, [&](std::string_view line) {
      const std::string_view name = take_until(line, '=');
      stored[name] = parse_number(line);
    });
    if (stored["newest"] < runs.rbegin()->first) return by_time(session_dir, runs);
    return {stored["current"], stored["previous"], stored["previous_file_counts"] != 0U};
  }

  /// What `of` reads. `runs` is not empty.
  [[nodiscard]] std::string text(const rotated_runs& runs) const {
    const auto spelled = [](auto run) { return run ? std::to_string(*run) : ""; };
    return fmt::format("newest={}\ncurrent={}\nprevious={}\nprevious_file_counts={:d}\n",
                       runs.rbegin()->first, spelled(current), spelled(previous),
                       previous_file_counts);
  }

 private:
  static session_runs by_time(const std::string& session_dir, const rotated_runs& runs) {
    constexpr auto start_of = native::reader::start_of;
    session_runs found;
    auto run = runs.rbegin();
    // A rotating recorder puts the current file away, so one that is there came later.
    if (find_session(session_dir).empty()) found.current = run++->first;
    if (run != runs.rend() &&
        start_of(run->second.back()) >= start_of(session_file(session_dir, "previous"))) {
      found.previous = run->first;
      found.previous_file_counts = false;
    }
    return found;
  }
};

/// The files and folders that make up a session; none if there is no such session.
inline std::vector<std::string> session_parts(const std::string& session_dir,
                                              const std::string& session = "current") {
  const bool is_previous = session == "previous";
  rotated_runs runs =
      is_previous || session == "current" ? rotated_runs_of(session_dir) : rotated_runs{};
  const session_runs known = session_runs::of(session_dir, runs);
  std::vector<std::string> parts;
  if (const auto run = is_previous ? known.previous : known.current) {
    parts = runs[*run];
    // Another user's files do not tell us their run. Opening one gives the right message.
    if (parts.empty())
      std::ranges::copy_if(runs[0], std::back_inserter(parts),
                           [](const std::string& path) { return !file::open_regular(path); });
  }
  if (std::string named = find_session(session_dir, session);
      !named.empty() && (!is_previous || known.previous_file_counts))
    parts.push_back(std::move(named));
  return parts;
}

}  // namespace opcore::detail
