#pragma once

#include <opcore/base/pattern.hpp>
#include <opcore/record/capture/cpu_throttle.hpp>
#include <opcore/record/process/child_process.hpp>
#include <opcore/record/process/own_library.hpp>
#include <opcore/record/process/process_info.hpp>
#include <opcore/runtimes/v8/log_flags.hpp>
#include <opcore/runtimes/v8/runtime.hpp>
#include <opcore/symbols/perf_map_path.hpp>
#include <set>

namespace opcore::detail {

/// Has a command that is node, or a script that node runs, name its generated code, and removes the
/// files that this causes: a perf map in /tmp, and a log in the working directory of a node that
/// has not loaded `libopnode.so`.
class node_launch : boost::noncopyable {
 public:
  /// Null for any other command, where the flags would keep node from starting, and if the user has
  /// asked for a jitdump. `folder` is `own_library`'s.
  static std::unique_ptr<node_launch> for_command(const std::vector<std::string>& command,
                                                  const std::string& folder) {
    std::string own = environment("NODE_OPTIONS") + " " + join(command, " ");
    std::ranges::replace(own, '_', '-');
    if (command.empty() || has_word(own, "--jitless") || has_word(own, "--perf-prof") ||
        !runs_node(find_command(command.front()), own) || ::access("/tmp", W_OK) != 0)
      return nullptr;
    std::vector<std::string_view> missing = split(v8::naming_flags, ' ');
    std::erase_if(missing, [&](std::string_view each) { return has_word(own, each); });
    if (missing.empty()) return nullptr;
    std::optional<own_library> library{std::in_place, "libopnode.so", folder};
    if (!exists(library->path()) || !library->fits_in_a_list()) library.reset();
    // Without it, a node that cannot make its log prints it.
    if (!library && ::access(".", W_OK) != 0) return nullptr;
    return std::make_unique<node_launch>(join(missing, " "), std::move(library), own);
  }

  node_launch(std::string added, std::optional<own_library> library, std::string_view own_flags)
      : added_{std::move(added)}, library_{std::move(library)}, own_{wishes_in(own_flags)} {}

  /// Call when the command has exited.
  void remove_files() {
    sweep_logs();
    for (const auto& [pid, wanted] : processes_)
      for (const char* ending : {map_ending, spare_map_ending})
        if (const std::string map = fmt::format("/tmp/perf-{}{}", pid, ending);
            !wanted.map && is_new(map))
          ::unlink(map.c_str());
  }

  /// The library goes last, since a sanitizer or the heap hook must be first.
  void apply_to(child_process::variables& changed) const {
    const std::string own = environment("NODE_OPTIONS");
    changed["NODE_OPTIONS"] = own.empty() ? added_ : added_ + " " + own;
    if (library_) library_->preload(changed, own_library::place::last);
  }

  [[nodiscard]] std::string note() const {
    return "added to NODE_OPTIONS, so that node names its code: " + added_ +
           (library_ ? "; and libopnode.so to LD_PRELOAD, so that it keeps no log" : "");
  }

  /// For each process that has loaded node.
  void note_process(pid_t pid) {
    const wishes theirs = wishes_in(command_line_of(pid));
    processes_[pid] = {own_.map || theirs.map, own_.log || theirs.log};
    if (const std::string folder = read_link(proc_path(pid, "cwd")); !folder.empty())
      folders_.insert(folder);
    last_start_ = now();
  }

  /// Call often. Node keeps its log open, so that can go before the program comes across it.
  void remove_logs() {
    constexpr std::uint64_t start_up = 500'000'000;
    if (now() < last_start_ + start_up || now() > last_sweep_ + start_up)
      sweeps_.run([&] { sweep_logs(); });
  }

 private:
  /// The files that the user's own flags ask for.
  struct wishes {
    bool map = false;
    bool log = false;
  };

  static bool has_word(std::string_view text, std::string_view word) {
    return std::ranges::count(split(text, ' '), word) != 0;
  }

  static wishes wishes_in(std::string_view flags) {
    wishes found;
    for (const std::string_view each : split(flags, ' ')) {
      found.map = found.map || each.starts_with("--perf-basic-prof") ||
                  each.starts_with("--perf_basic_prof");
      found.log = found.log || v8::asks_for_log(each);
    }
    return found;
  }

  /// Adds a script's first line to `flags`.
  static bool runs_node(const std::string& path, std::string& flags) {
    const auto is_named_node = [](std::string_view name) {
      return base_name(name) == "node" || base_name(name) == "nodejs";
    };
    if (const auto program = elf_file::open(path)) {
      const exports names{*program};
      // Versions before 14 refuse one of the flags.
      return v8::is_node(names) ? names.find("node_api_get_module_file_name").has_value()
                                : is_named_node(path);
    }
    const file script = file::open_regular(path);
    const std::string start = script ? script.read_at(0, 256) : "";
    if (!start.starts_with("#!")) return false;
    const std::string_view line = trim(std::string_view{start}.substr(2, start.find('\n') - 2));
    flags += " " + std::string{line};
    return (is_named_node(path) || std::ranges::any_of(split(line, ' '), is_named_node)) &&
           !has_word(line, "--jitless");
  }

  [[nodiscard]] bool is_new(const std::string& path) const {
    file_status status{};
    return ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           to_nanoseconds(status.st_mtim) >= started_;
  }

  /// The flags of a short process may not have been seen.
  static bool holds_profile(const std::string& log) {
    return file::open_regular(log).read_at(0, 65536).find("\nprofiler,begin") != std::string::npos;
  }

  /// They are called isolate-ADDRESS-PID-v8.log.
  void sweep_logs() {
    for (const std::string& folder : folders_)
      for (const std::string& name : list_directory(folder)) {
        const auto parts = name.starts_with("isolate-0x") && name.ends_with("-v8.log")
                               ? split(name, '-')
                               : std::vector<std::string_view>{};
        const wishes* wanted =
            parts.size() == 4 ? find_value(processes_, parse_number<pid_t>(parts[2]).value_or(0))
                              : nullptr;
        const std::string path = folder + "/" + name;
        if (wanted != nullptr && !wanted->log && is_new(path) && !holds_profile(path))
          ::unlink(path.c_str());
      }
    last_sweep_ = now();
  }

  std::string added_;
  std::optional<own_library> library_;
  wishes own_;
  std::uint64_t started_ = now(CLOCK_REALTIME_COARSE);
  std::map<pid_t, wishes> processes_;
  std::set<std::string> folders_{"."};
  std::uint64_t last_start_ = 0;
  std::uint64_t last_sweep_ = 0;
  cpu_throttle sweeps_{50};
};

}  // namespace opcore::detail
