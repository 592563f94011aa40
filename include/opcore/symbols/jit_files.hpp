#pragma once

#include <fmt/core.h>

#include <opcore/base/duration.hpp>
#include <opcore/base/file.hpp>
#include <opcore/symbols/jit_dump.hpp>
#include <opcore/symbols/perf_map.hpp>

namespace opcore::detail {

/// Follows the files in which one process names its generated code.
class jit_files {
 public:
  struct process {
    file temporary_folder;  ///< Its /tmp, held open because a container's vanishes with it.
    std::int32_t pid = 0;   ///< As it sees itself.
    uid_t user = 0;
    std::uint64_t started = 0;  ///< Nanoseconds since 1970. Older files are an earlier process's.
    std::function<std::optional<uid_t>()> current_user{};  ///< It may drop its privileges.
  };

  jit_files(image_id owner, process writer) : writer_{std::move(writer)}, parser_{owner} {}

  /// A compiler announces its jitdump file by mapping it.
  static bool is_dump(std::string_view path) {
    return base_name(path).starts_with("jit-") && path.ends_with(".dump");
  }

  void follow_dump(file dump, const std::string& path) {
    if (!dump_ && is_trusted(dump, path)) dump_ = std::move(dump);
  }

  void add_sampled(file_offset at) { sampled_.push_back(at); }

  /// Reads what has been written since the last call. Calls `name(symbol)` for each sampled
  /// address whose name is new or has changed.
  template <class Name>
  void poll(const image& owner, std::vector<code_load>& loads, Name name) {
    if (sampled_.empty()) return;
    if (read_map()) named_ = 0;
    for (; named_ < sampled_.size(); ++named_) {
      const symbol* known = owner.symbol_at(sampled_[named_]);
      const auto found = map_.find(sampled_[named_]);
      if (found && (known == nullptr || *known != *found)) name(*found);
    }
    read_dump(loads);
  }

  /// Gives all names and loads once more, for an image of another catalog.
  void restart(image_id owner) {
    std::ranges::sort(sampled_);
    sampled_.erase(std::unique(sampled_.begin(), sampled_.end()), sampled_.end());
    named_ = dump_read_ = 0;
    parser_ = jit_dump{owner};
  }

  /// Files that were ignored, and why.
  std::vector<notice> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  [[nodiscard]] file open_temporary(const std::string& name) const {
    return file{::openat(writer_.temporary_folder.descriptor(), name.c_str(),
                         O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)};
  }

  /// Anyone can write to /tmp, and so could put false names into another user's profile.
  bool is_trusted(const file& candidate, const std::string& path) {
    if (!candidate) return false;
    const file_status status = candidate.status();
    if (!S_ISREG(status.st_mode) || to_nanoseconds(status.st_mtim) < writer_.started) return false;
    if (status.st_uid != writer_.user && writer_.current_user)
      writer_.user = writer_.current_user().value_or(writer_.user);
    if (status.st_uid == 0 || status.st_uid == writer_.user) return true;
    warnings_.push_back({fmt::format("{} was ignored: user {} owns it, and the process is not "
                                     "known to have run as that user",
                                     path, status.st_uid),
                         "If you trust the file, give it to root with chown."});
    return false;
  }

  bool read_map() {
    const std::string name = fmt::format("perf-{}.map", writer_.pid);
    const file source = open_temporary(name);
    if (!is_trusted(source, "/tmp/" + name)) return false;
    // Java rewrites its map from the start each time that it is asked for one.
    if (source.read_at(map_read_ - map_tail_.size(), map_tail_.size()) != map_tail_) map_read_ = 0;
    const std::string text = source.read_at(map_read_, source.size());
    const std::size_t whole = text.rfind('\n') + 1;
    // A last line without its newline may be half written, unless it has stopped growing.
    const bool has_settled = std::exchange(map_size_, source.size()) == source.size();
    const std::size_t taken = has_settled ? text.size() : whole;
    if (taken == 0) return false;
    if (map_.add_lines(bytes{text}.substr(0, taken)) != 0)
      warnings_.push_back(
          {"/tmp/" + name + " has lines that are not 'START SIZE NAME'; they were skipped", ""});
    map_read_ += taken;
    map_tail_ =
        text.substr(taken - std::min<std::size_t>(taken, 256), std::min<std::size_t>(taken, 256));
    return true;
  }

  void read_dump(std::vector<code_load>& loads) try {
    const std::string agent_dump = fmt::format(".oprofile/jitdump/{}.dump", writer_.pid);
    if (!dump_) follow_dump(open_temporary(agent_dump), "/tmp/" + agent_dump);
    if (!dump_ || dump_is_damaged_) return;
    constexpr std::size_t longest_record = std::size_t{64} << 20U;
    while (const std::size_t used = parser_.add(dump_.read_at(dump_read_, longest_record), loads))
      dump_read_ += used;
  } catch (const malformed& damage) {
    dump_is_damaged_ = true;
    warnings_.push_back({fmt::format("the jitdump of process {} was not read to its end: {}",
                                     writer_.pid, damage.cause()),
                         ""});
  }

  process writer_;
  std::vector<file_offset> sampled_;
  std::size_t named_ = 0;
  perf_map map_;
  std::uint64_t map_read_ = 0;
  std::uint64_t map_size_ = 0;
  std::string map_tail_;
  file dump_;
  jit_dump parser_;
  std::uint64_t dump_read_ = 0;
  bool dump_is_damaged_ = false;
  std::vector<notice> warnings_;
};

}  // namespace opcore::detail
