#pragma once

#include <opcore/record/process/child_process.hpp>

namespace opcore::detail {

/// A library of ours that a command is to preload.
class own_library {
 public:
  enum class place : std::uint8_t { first, last };

  /// It is beside our executable, or else in `folder`, which is relative to that.
  own_library(const std::string& name, const std::string& folder) {
    const auto home = std::filesystem::path{read_link("/proc/self/exe")}.parent_path();
    path_ =
        exists((home / name).string()) ? home / name : (home / folder / name).lexically_normal();
  }

  [[nodiscard]] std::string path() const { return path_.string(); }

  /// The dynamic linker splits `LD_PRELOAD` at spaces and colons, and `LD_LIBRARY_PATH` at colons
  /// and semicolons.
  [[nodiscard]] bool fits_in_a_list() const { return !has(':') && !(has(' ') && has(';')); }

  /// Adds it to what the user preloads.
  void preload(child_process::variables& changed, place where) const {
    add(changed, "LD_PRELOAD", has(' ') ? path_.filename().string() : path(), where);
    if (has(' ')) add(changed, "LD_LIBRARY_PATH", path_.parent_path().string(), place::last);
  }

 private:
  [[nodiscard]] bool has(char letter) const {
    return path_.native().find(letter) != std::string::npos;
  }

  static void add(child_process::variables& changed, const char* variable, const std::string& item,
                  place where) {
    std::string& list = changed.try_emplace(variable, environment(variable)).first->second;
    if (where == place::last && std::ranges::count(split(list, ':'), item) != 0) return;
    list = list.empty() ? item : where == place::first ? item + ":" + list : list + ":" + item;
  }

  std::filesystem::path path_;
};

}  // namespace opcore::detail
