#pragma once

#include <pwd.h>

#include <opcore/base/io/staged_file.hpp>
#include <opcore/record/capture/kernel_layout.hpp>
#include <opcore/record/session/folder.hpp>
#include <opcore/record/session/target.hpp>

namespace opcore::detail {

/// What `opcontrol` remembers from one call to the next. Each value is checked as it is set.
class control_settings {
 public:
  static constexpr std::array<std::string_view, 3> buffer_sizes{"buffer-size", "buffer-watershed",
                                                                "cpu-buffer-size"};

  effect_decoder decoder = nullptr;  ///< It is not saved.

  static control_settings load() {
    control_settings found;
    for_each_line(read_file(path()).value_or(""), [&](std::string_view line) {
      const std::string name{take_until(line, '=')};
      found.values_[name] = line;
    });
    return found;
  }

  void save() const {
    staged_file out{output_folder{directory_of(path()), missing_folders::create_private},
                    std::string{base_name(path())}, file_content::report, 0600};
    for (const auto& [name, value] : values_) out.write(fmt::format("{}={}\n", name, value));
    out.publish();
  }

  /// `name` is that of a flag.
  void set(const std::string& name, std::string value) {
    if (value.find('\n') != std::string::npos || value != trim(value))
      throw error{"--" + name + " cannot hold a line break, or blanks at its ends", "",
                  "Choose another value."};
    if (name == "event" && value != "default") {
      [[maybe_unused]] const auto checked = event_parser{}.parse_list(value);
    } else if (name == "separate") {
      value = checked_separation(value);
    } else if (name == "image" && value != "all") {
      value = checked_images(value);
    } else if (name == "vmlinux" && !value.empty()) {
      value = checked_vmlinux(value);
    } else if (name == "session-dir") {
      if (value.empty()) throw error{"the session directory has no name", "", "Give a folder."};
      value = std::filesystem::absolute(value).lexically_normal().string();
      if (value.size() > 1 && value.ends_with('/')) value.pop_back();
    } else if ((name == "callgraph" || std::ranges::count(buffer_sizes, name) != 0) &&
               !parse_number<std::uint32_t>(value)) {
      throw error{"'" + value + "' is not a number", "--" + name, "Give a whole number, or 0."};
    }
    values_[name] = std::move(value);
  }

  [[nodiscard]] std::string get(std::string_view name, const std::string& otherwise = {}) const {
    const auto found = values_.find(name);
    return found == values_.end() || found->second.empty() ? otherwise : found->second;
  }

  [[nodiscard]] std::string session_dir() const { return get("session-dir", system_session_dir); }

  [[nodiscard]] sampling_options sampling() const {
    sampling_options options{.stacks = number("callgraph") != 0, .whole_system = true};
    if (get("event", "default") != "default") options.events = {get("event")};
    return options;
  }

  [[nodiscard]] recording_target target() const {
    const auto separates = [list = split_list(get("separate"))](const char* what) {
      return std::ranges::count(list, what) != 0;
    };
    return {.starts_paused = true,
            .images = get("image") == "all" ? std::vector<std::string>{} : split_list(get("image")),
            // The machine may have booted another kernel since.
            .vmlinux = get("vmlinux").empty() ? "" : checked_vmlinux(get("vmlinux")),
            .info = {.command = "opcontrol",
                     .separate_threads = separates("thread"),
                     .separate_cpus = separates("cpu"),
                     .separate_libraries = separates("library"),
                     .separate_kernel = separates("kernel")},
            .decoder = decoder};
  }

  /// The lines of `opcontrol --status`.
  [[nodiscard]] std::string describe() const {
    std::string text = "Session-dir: " + session_dir() + "\n";
    std::size_t count = 0;
    for (const std::string& each : split_list(get("event", "default")))
      text += fmt::format("Event {}: {}\n", count++, each);
    text += fmt::format(
        "Separate options: {}\nvmlinux file: {}\nImage filter: {}\nCall-graph depth: {}\n",
        join(split_list(get("separate", "none")), " "), get("vmlinux", "none"),
        get("image", "all") == "all" ? "none" : get("image"), number("callgraph"));
    for (const std::string_view each : buffer_sizes)
      if (number(each) != 0) text += fmt::format("{}: {} (has no effect)\n", each, number(each));
    return text;
  }

 private:
  /// sudo may leave HOME at its caller's, where root must not put files.
  static std::string path() {
    std::string home = environment("HOME");
    if (file_status status{}; ::stat(home.c_str(), &status) != 0 || status.st_uid != ::geteuid()) {
      const passwd* account = ::getpwuid(::geteuid());
      home = account != nullptr ? account->pw_dir : home;
    }
    return home + "/.oprofile/opcontrolrc";
  }

  [[nodiscard]] std::uint64_t number(std::string_view name) const {
    return parse_number(get(name)).value_or(0);
  }

  static std::string checked_separation(const std::string& list) {
    constexpr std::array<std::string_view, 7> known{"none",   "lib", "library", "kernel",
                                                    "thread", "cpu", "all"};
    std::set<std::string_view> asked;
    for (const std::string_view each : split(list, ','))
      asked.insert(known.at(choose(each, known, "something to separate")));
    if (asked.contains("lib") || asked.contains("kernel")) asked.insert("library");
    std::vector<std::string_view> kept{"library", "kernel", "thread", "cpu"};
    if (!asked.contains("all"))
      std::erase_if(kept, [&](std::string_view each) { return !asked.contains(each); });
    return join(kept, ",");
  }

  static std::string checked_images(const std::string& list) {
    std::vector<std::string> paths;
    for (const std::string& each : split_list(list)) {
      if (!exists(each))
        throw error{"there is no such image", each,
                    "Give a program's or a library's path, or 'all'."};
      paths.push_back(join(split(absolute_path(each), ','), "\\,"));
    }
    return join(paths, ",");
  }

  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace opcore::detail
