#pragma once

#include <opcore/base/pattern.hpp>
#include <opcore/record/process/child_process.hpp>
#include <opcore/record/process/own_library.hpp>
#include <opcore/record/process/process_info.hpp>
#include <opcore/runtimes/v8/flags.hpp>
#include <opcore/runtimes/v8/runtime.hpp>
#include <opcore/symbols/perf_map_path.hpp>

namespace opcore::detail {

/// Has a command that is node, or a script that node runs, name its generated code, and removes the
/// perf maps that this causes. `libopnode.so` gives node the flags. In `NODE_OPTIONS` they would
/// hide the options of an `--env-file`, and reach nodes that they harm.
class node_launch : boost::noncopyable {
 public:
  /// Null for any other command, and where the user's flags leave nothing to add. `folder` is
  /// `own_library`'s.
  static std::unique_ptr<node_launch> for_command(const std::vector<std::string>& command,
                                                  const std::string& folder) {
    std::string own = environment("NODE_OPTIONS") + " " + join(command, " ");
    if (command.empty() || !runs_node(find_command(command.front()), own) ||
        has_word(own, v8::rules_out_naming) || ::access("/tmp", W_OK) != 0)
      return nullptr;
    own_library library{"libopnode.so", folder};
    if (!exists(library.path()) || !library.fits_in_a_list()) return nullptr;
    return std::make_unique<node_launch>(std::move(library), has_word(own, v8::asks_for_map));
  }

  node_launch(own_library library, bool keeps_maps)
      : library_{std::move(library)}, keeps_maps_{keeps_maps} {}

  /// Call when the command has exited.
  void remove_files() const {
    for (const auto& [pid, keeps_map] : processes_)
      for (const char* ending : {map_ending, spare_map_ending})
        if (const std::string map = fmt::format("/tmp/perf-{}{}", pid, ending);
            !keeps_map && is_new(map))
          ::unlink(map.c_str());
  }

  /// The library goes last, since a sanitizer or the heap hook must be first.
  void apply_to(child_process::variables& changed) const {
    library_.preload(changed, own_library::place::last);
  }

  static std::string note() {
    return std::string{
               "added libopnode.so to LD_PRELOAD, so that node names its code as with "
               "NODE_OPTIONS='"} +
           v8::naming_flags + "'";
  }

  /// For each process that has loaded node.
  void note_process(pid_t pid) {
    processes_[pid] = keeps_maps_ || has_word(command_line_of(pid), v8::asks_for_map);
  }

 private:
  static bool has_word(std::string_view text, bool (*is_it)(std::string_view)) {
    return std::ranges::any_of(split(text, ' '), is_it);
  }

  /// Adds a script's first line to `flags`.
  static bool runs_node(const std::string& path, std::string& flags) {
    const auto is_named_node = [](std::string_view name) {
      return base_name(name) == "node" || base_name(name) == "nodejs";
    };
    if (const auto program = elf_file::open(path)) {
      const exports names{*program};
      // The library leaves versions before 14 alone.
      return v8::is_node(names) ? names.find("node_api_get_module_file_name").has_value()
                                : is_named_node(path);
    }
    const file script = file::open_regular(path);
    const std::string start = script ? script.read_at(0, 256) : "";
    if (!start.starts_with("#!")) return false;
    const std::string_view line = trim(std::string_view{start}.substr(2, start.find('\n') - 2));
    flags += " " + std::string{line};
    return is_named_node(path) || has_word(line, is_named_node);
  }

  [[nodiscard]] bool is_new(const std::string& path) const {
    file_status status{};
    return ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           to_nanoseconds(status.st_mtim) >= started_;
  }

  own_library library_;
  bool keeps_maps_;
  std::uint64_t started_ = now(CLOCK_REALTIME_COARSE);
  std::map<pid_t, bool> processes_;  // Whether the user has asked for its map.
};

}  // namespace opcore::detail
