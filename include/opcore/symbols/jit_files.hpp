#pragma once

#include <fmt/format.h>

#include <opcore/base/duration.hpp>
#include <opcore/base/io/file.hpp>
#include <opcore/symbols/jit_dump.hpp>
#include <opcore/symbols/perf_map.hpp>
#include <opcore/symbols/perf_map_path.hpp>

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
    bool is_on_monotonic_clock = true;  ///< Whether its samples are, as a jitdump's loads are.
  };

  jit_files(image_id owner, process writer) : owner_{owner}, writer_{std::move(writer)} {}

  /// A compiler announces its jitdump file by mapping it.
  static bool is_dump(std::string_view path) {
    return base_name(path).starts_with("jit-") && path.ends_with(".dump");
  }

  /// Each runtime in a process may have one.
  void follow_dump(file source, const std::string& path) {
    if (dumps_.contains(path) || !is_trusted(source, path)) return;
    dumps_.emplace(
        path, dump{writer_.is_on_monotonic_clock ? std::move(source) : file{}, jit_dump{owner_}});
    if (!writer_.is_on_monotonic_clock)
      warnings_.push_back({path + " was ignored: the samples are on another clock",
                           "Record with 'perf record -k mono', or with operf."});
  }

  /// For a reader that knows the runtime: the whole lines that the perf map has gained. From then
  /// on, `poll` leaves the map alone.
  std::string take_map_lines() {
    is_map_taken_ = true;
    const file source = open_map();
    std::string text = source ? source.read_at(map_read_, source.size()) : "";
    text.resize(text.rfind('\n') + 1);
    map_read_ += text.size();
    return text;
  }

  void add_sampled(file_offset at) { sampled_.push_back(at); }

  /// Reads what has been written since the last call. Calls `name(symbol)` for each sampled
  /// address whose name is new or has changed.
  template <class Name>
  void poll(const image& owner, std::vector<code_load>& loads, Name name) {
    if (sampled_.empty()) return;
    if (!is_map_taken_ && read_map()) named_ = 0;
    for (; named_ < sampled_.size(); ++named_) {
      const symbol* known = owner.symbol_at(sampled_[named_]);
      const auto found = map_.find(sampled_[named_]);
      if (found && (known == nullptr || *known != *found)) name(*found);
    }
    const std::string agent_dump = fmt::format(".oprofile/jitdump/{}.dump", writer_.pid);
    follow_dump(open_temporary(agent_dump), "/tmp/" + agent_dump);
    for (auto& each : dumps_) read_dump(each.second, loads);
  }

  /// Gives all names and loads once more, for an image of another catalog.
  void restart(image_id owner) {
    std::ranges::sort(sampled_);
    sampled_.erase(std::unique(sampled_.begin(), sampled_.end()), sampled_.end());
    named_ = 0;
    owner_ = owner;
    for (auto& [path, each] : dumps_) each = {std::move(each.source), jit_dump{owner}};
  }

  /// Files that were ignored, and why.
  std::vector<notice> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  struct dump {
    file source;  ///< Closed once it turns out to be of no use.
    jit_dump parser;
    std::uint64_t read = 0;
  };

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

  file open_map() {
    for (const char* ending : {spare_map_ending, map_ending}) {
      map_name_ = fmt::format("perf-{}{}", writer_.pid, ending);
      if (file source = open_temporary(map_name_); is_trusted(source, "/tmp/" + map_name_))
        return source;
    }
    return {};
  }

  bool read_map() {
    const file source = open_map();
    if (!source) return false;
    // A line that was taken for whole has gone on.
    if (!map_tail_.empty() && map_tail_.back() != '\n' && source.size() > map_read_) {
      map_ = {};
      map_read_ = 0;
      map_tail_.clear();
    }
    // Java rewrites its map from the start each time that it is asked for one.
    if (source.read_at(map_read_ - map_tail_.size(), map_tail_.size()) != map_tail_) map_read_ = 0;
    const std::string text = source.read_at(map_read_, source.size());
    const std::size_t whole = text.find_last_of("\r\n") + 1;
    // A last line without its newline may be half written, unless it has stopped growing.
    const bool has_settled = std::exchange(map_size_, source.size()) == source.size();
    const std::size_t taken = has_settled ? text.size() : whole;
    if (taken == 0) return false;
    if (map_.add_lines(bytes{text}.substr(0, whole)) != 0)
      warnings_.push_back(
          {"/tmp/" + map_name_ + " has lines that are not 'START SIZE NAME'; they were skipped",
           ""});
    map_.add_lines(bytes{text}.substr(whole, taken - whole));
    map_read_ += taken;
    map_tail_ =
        text.substr(taken - std::min<std::size_t>(taken, 256), std::min<std::size_t>(taken, 256));
    return true;
  }

  void read_dump(dump& from, std::vector<code_load>& loads) try {
    constexpr std::size_t longest_record = std::size_t{64} << 20U;
    if (!from.source) return;
    while (const std::size_t used =
               from.parser.add(from.source.read_at(from.read, longest_record), loads))
      from.read += used;
  } catch (const malformed& damage) {
    from.source = {};
    warnings_.push_back({fmt::format("the jitdump of process {} was not read to its end: {}",
                                     writer_.pid, damage.cause()),
                         ""});
  }

  image_id owner_;
  process writer_;
  std::vector<file_offset> sampled_;
  std::size_t named_ = 0;
  std::string map_name_;
  perf_map map_;
  std::uint64_t map_read_ = 0;
  std::uint64_t map_size_ = 0;
  std::string map_tail_;
  bool is_map_taken_ = false;
  std::map<std::string, dump> dumps_;
  std::vector<notice> warnings_;
};

}  // namespace opcore::detail
