#pragma once

#include <opcore/base/error.hpp>
#include <opcore/base/pattern.hpp>
#include <opcore/record/process/process_info.hpp>

namespace opcore::detail {

/// The tree of control groups that perf events belong to (cgroups(7)).
class cgroups {
 public:
  cgroups() {
    for_each_line(read_file("/proc/self/mounts").value_or(""), [&](std::string_view line) {
      const auto fields = split(line, ' ');
      if (fields.size() < 4 || is_version_1_) return;
      is_version_1_ = fields[2] == "cgroup" && has_perf_controller(fields[3]);
      if (is_version_1_ || (fields[2] == "cgroup2" && top_.empty())) top_ = fields[1];
    });
  }

  /// Takes a folder, a path as /proc/PID/cgroup shows it, a service's name or a container's id.
  [[nodiscard]] file open(const std::string& wanted) const {
    if (top_.empty())
      throw error{"no cgroup file system is mounted", "",
                  "Mount one with: sudo mount -t cgroup2 none /sys/fs/cgroup"};
    const bool is_inside = (absolute_path(wanted) + "/").starts_with(top_ + "/");
    const std::string folder = is_inside                           ? wanted
                               : is_directory(top_ + "/" + wanted) ? top_ + "/" + wanted
                                                                   : top_ + search(wanted);
    file opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (!opened) throw error{errno_text(errno), folder, "Name a cgroup's folder."};
    return opened;
  }

  /// The path of the group with the id that a sample of the thread `tid` had; empty if it is gone.
  [[nodiscard]] std::string path_of(std::uint64_t id, pid_t tid) const {
    const auto has_id = [&](const std::string& path) {
      file_status status{};
      return ::stat((top_ + path).c_str(), &status) == 0 && status.st_ino == id;
    };
    std::string current;
    for_each_line(read_file(proc_path(tid, "cgroup")).value_or(""), [&](std::string_view line) {
      take_until(line, ':');
      const std::string_view controllers = take_until(line, ':');
      if (is_version_1_ ? has_perf_controller(controllers) : controllers.empty()) current = line;
    });
    if (top_.empty() || (!current.empty() && has_id(current))) return current;
    const auto known = all();
    const auto found = std::ranges::find_if(known, has_id);
    return found != known.end() ? *found : "";
  }

 private:
  static bool has_perf_controller(std::string_view list) {
    return std::ranges::count(split(list, ','), "perf_event") != 0;
  }

  /// Parents come before their children.
  [[nodiscard]] std::vector<std::string> all() const {
    std::vector<std::string> paths{"/"};
    for (std::size_t i = 0; i < paths.size(); ++i) {
      std::error_code problem;
      std::error_code ignored;
      for (std::filesystem::directory_iterator entry{top_ + paths[i], problem}, end;
           !problem && entry != end; entry.increment(problem))
        if (entry->is_directory(ignored))
          paths.push_back((i == 0 ? "/" : paths[i] + "/") + entry->path().filename().string());
    }
    return paths;
  }

  [[nodiscard]] std::string search(const std::string& wanted) const {
    constexpr std::size_t short_container_id = 12;
    std::vector<std::string> names;
    std::vector<std::string> found;
    for (const std::string& path : all()) {
      const std::string& name = names.emplace_back(base_name(path));
      if (name == wanted || name == wanted + ".service" ||
          (wanted.size() >= short_container_id && name.find(wanted) != std::string::npos))
        found.push_back(path);
    }
    if (found.size() > 1)
      throw error{"'" + wanted + "' names several cgroups", "",
                  "Give one of " + join(found, ", ") + "."};
    if (found.empty())
      throw error{"there is no cgroup '" + wanted + "'", top_,
                  suggestion(base_name(wanted), names) + "/proc/PID/cgroup shows a process's."};
    return found.front();
  }

  std::string top_;
  bool is_version_1_ = false;
};

}  // namespace opcore::detail
