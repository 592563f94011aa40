#pragma once

#include <opcore/object/file_search.hpp>

namespace opcore::detail {

/// Lists where a kernel's files may be, best first. Nothing is opened here.
class kernel_places {
 public:
  using list = std::vector<std::string>;

  kernel_places(std::shared_ptr<file_search> search, std::string release)
      : search_{std::move(search)}, release_{std::move(release)} {}

  [[nodiscard]] file_search& search() const { return *search_; }
  [[nodiscard]] const std::shared_ptr<file_search>& shared_search() const { return search_; }
  [[nodiscard]] const std::string& release() const { return release_; }

  /// Those that the user's flags lead to. `module` is empty for the kernel itself.
  list given(const std::string& module) {
    const search_paths& paths = search_->paths();
    list places;
    if (module.empty()) {
      for (const std::string& name : {"vmlinux-" + release_, std::string{"vmlinux"}})
        for (const char* suffix : {"", ".debug", ".gz", ".xz", ".zst"})
          search_->add_by_name(places, name + suffix);
      // A search does not follow links, and `build` is one.
      for (const std::string& folder : paths.image_paths)
        places.push_back(folder + "/build/vmlinux");
    } else {
      search_->add_by_name(places, module_key(module + ".ko"));
    }
    if (!paths.root.empty()) add_installed(places, paths.root, module);
    return places;
  }

  /// Those, and then the ones on this machine.
  list all(const std::string& module, const std::string& build_id) {
    list places = given(module);
    add_installed(places, "", module);
    const std::string leaf = file_search::by_build_id(build_id);
    list folders = search_->paths().image_paths;
    folders.push_back(search_->paths().root + file_search::debug_folder);
    if (!search_->paths().root.empty()) folders.emplace_back(file_search::debug_folder);
    for (const std::string& folder : folders)
      for (const char* suffix : {"", ".debug"}) places.push_back(folder + leaf + suffix);
    // Archives are searched by name when there are several.
    for (const char* suffix : {"", ".debug"})
      search_->add_by_name(places, std::string{base_name(leaf)} + suffix);
    places.push_back(environment("HOME") + "/.debug" + leaf + "/elf");
    return places;
  }

  /// What the boot loader starts. It has the code, but is slow to open and has no names.
  list boot_images() {
    list places;
    for (const std::string& name : {"vmlinuz-" + release_, std::string{"vmlinuz"}})
      search_->add_by_name(places, name);
    for (const std::string& root : {search_->paths().root, std::string{}}) {
      places.push_back(root + "/boot/vmlinuz-" + release_);
      places.push_back(root + "/lib/modules/" + release_ + "/vmlinuz");
    }
    return places;
  }

 private:
  void add_installed(list& places, const std::string& root, const std::string& module) {
    const std::string debug = root + file_search::debug_folder;
    for (const std::string& top : {root, debug}) {
      for (const char* library : {"/lib/modules/", "/usr/lib/modules/"}) {
        const std::string folder = top + library + release_;
        if (module.empty()) {
          for (const char* name : {"/vmlinux", "/vmlinux.debug", "/build/vmlinux", "/vmlinux.xz"})
            places.push_back(folder + name);
        } else {
          const list& found = modules_in(folder)[module_key(module + ".ko")];
          places.insert(places.end(), found.begin(), found.end());
        }
      }
      if (!module.empty()) continue;
      for (const char* suffix : {"", ".debug", ".gz", ".xz"})
        places.push_back(top + "/boot/vmlinux-" + release_ + suffix);
    }
  }

  std::map<std::string, list>& modules_in(const std::string& given) {
    const std::string folder = absolute_path(given);
    const auto [entry, is_new] = modules_.try_emplace(folder);
    if (!is_new || folder.empty()) return entry->second;
    for (const std::string& part : list_directory(folder)) {
      if (part == "build" || part == "source") continue;
      entry->second[module_key(part)].push_back(folder + "/" + part);
      for (const std::string& each : files_below(folder + "/" + part))
        entry->second[module_key(base_name(each))].push_back(folder + "/" + part + "/" + each);
    }
    return entry->second;
  }

  std::shared_ptr<file_search> search_;
  std::string release_;
  std::map<std::string, std::map<std::string, list>> modules_;
};

}  // namespace opcore::detail
