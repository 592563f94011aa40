#pragma once

#include <opcore/base/lookup.hpp>
#include <opcore/object/debuginfod.hpp>
#include <opcore/object/elf/elf_file.hpp>
#include <opcore/object/search_paths.hpp>

namespace opcore::detail {

/// What all files of one module have in common, however they are compressed and whether they spell
/// it with dashes or underscores. Empty for the name of any other file.
inline std::string module_key(std::string_view name) {
  for (const std::string_view suffix : {".debug", ".xz", ".zst", ".gz", ".debug"})
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  if (!name.ends_with(".ko")) return {};
  std::string key = "/" + std::string{name};
  std::ranges::replace(key, '-', '_');
  return key;
}

/// Lists the places where a file may be, and finds separate debug files.
class file_search {
 public:
  explicit file_search(search_paths paths) : paths_{std::move(paths)} {
    if (paths_.debuginfod) server_ = std::make_unique<debuginfod_client>();
  }

  [[nodiscard]] const search_paths& paths() const { return paths_; }
  /// Null unless the user has asked for the network.
  [[nodiscard]] debuginfod_client* server() const { return server_.get(); }

  /// The first candidate for a recorded binary that `accept` takes.
  template <class Accept>
  std::unique_ptr<elf_file> find_binary(const std::string& path, const std::string& build_id,
                                        Accept accept) {
    std::vector<std::string> places;
    if (path.starts_with('/')) places.push_back(paths_.root + path);
    add_by_name(places, base_name(path));
    if (!build_id.empty()) {
      if (!paths_.root.empty() && path.starts_with('/')) places.push_back(path);
      // perf keeps a copy of each binary that it has recorded.
      places.push_back(environment("HOME") + "/.debug" + by_build_id(build_id) + "/elf");
      places.push_back(paths_.root + debug_folder + by_build_id(build_id));
    }
    auto found = first_of(places, accept);
    if (!found && server_) found = first_of({server_->executable(build_id)}, accept);
    return found;
  }

  /// The same among only the files that the user has pointed at, which need no build id.
  template <class Accept>
  std::unique_ptr<elf_file> find_supplied(const std::string& path, Accept accept) {
    std::vector<std::string> places;
    if (!paths_.root.empty() && path.starts_with('/')) places.push_back(paths_.root + path);
    add_by_name(places, base_name(path));
    return first_of(places, accept);
  }

  /// `process_root` is where the profiled process's own files can be seen, if that differs.
  std::unique_ptr<elf_file> find_debug_file(const elf_file& owner, const std::string& recorded_path,
                                            const std::string& process_root) {
    std::vector<std::string> roots{paths_.root};
    if (!paths_.root.empty()) roots.emplace_back();
    if (!process_root.empty()) roots.push_back(process_root);
    std::vector<std::string> places;
    add_by_build_id(places, roots, owner.build_id());

    const std::string link = owner.read(owner.find_section(".gnu_debuglink"));
    const std::string name{base_name(byte_cursor{link}.c_string())};
    if (!name.empty()) {
      std::vector<std::string> folders{directory_of(owner.path())};
      for (const std::string& root : roots) {
        folders.push_back(root + directory_of(recorded_path));
        folders.push_back(root + debug_folder + directory_of(recorded_path));
        // On merged-/usr systems packages still file /usr/lib's debug files under /lib.
        if (recorded_path.starts_with("/usr/"))
          folders.push_back(root + debug_folder + directory_of(recorded_path).substr(4));
      }
      for (const std::string& folder : folders)
        for (const char* between : {"/", "/.debug/"}) places.push_back(folder + between + name);
      add_by_name(places, name);
    }
    // The copy that was never stripped serves as well as a debug file.
    add_by_name(places, base_name(recorded_path));
    add_by_name(places, std::string{base_name(recorded_path)} + ".debug");

    const auto accept = [&](const elf_file& candidate) {
      return has_debug_content(candidate, owner) && belongs_to(candidate, owner, link);
    };
    auto found = first_of(places, accept);
    if (!found && server_) found = first_of({server_->debug_file(owner.build_id())}, accept);
    return found;
  }

  /// The file into which dwz moved what `owner` shares with other debug files; null if there is
  /// none.
  std::unique_ptr<elf_file> find_shared_debug_file(const elf_file& owner) {
    const std::string link = owner.read(owner.find_section(".gnu_debugaltlink"));
    if (link.empty()) return nullptr;
    byte_cursor in{link};
    const std::string path{in.c_string()};
    const std::string build_id = to_hex(in.rest());
    std::vector<std::string> places{paths_.root + path, path};
    if (!path.starts_with('/')) places = {directory_of(absolute_path(owner.path())) + "/" + path};
    add_by_build_id(places, {paths_.root, ""}, build_id);
    add_by_name(places, base_name(path));
    const auto accept = [&](const elf_file& candidate) { return candidate.build_id() == build_id; };
    auto found = first_of(places, accept);
    if (!found && server_) found = first_of({server_->debug_file(build_id)}, accept);
    return found;
  }

  /// The first DWARF package (`.dwp`) that `accept` takes, for the file that has the skeleton units
  /// of a binary. `path` is where the binary was found.
  template <class Accept>
  std::unique_ptr<elf_file> find_package(const elf_file& skeletons, const std::string& path,
                                         const std::string& recorded_path, Accept accept) {
    std::vector<std::string> places{path + ".dwp", skeletons.path() + ".dwp"};
    for (const std::string& root : {paths_.root, std::string{}})
      for (const char* folder : {"", debug_folder})
        places.push_back(root + folder + recorded_path + ".dwp");
    add_by_name(places, std::string{base_name(recorded_path)} + ".dwp");
    return first_of(places, accept);
  }

  static constexpr const char* debug_folder = "/usr/lib/debug";

  static std::string by_build_id(const std::string& id) {
    return "/.build-id/" + id.substr(0, 2) + "/" + id.substr(std::min<std::size_t>(2, id.size()));
  }

  /// Adds the files below the image paths that have this name, or this `module_key`.
  void add_by_name(std::vector<std::string>& places, std::string_view name) {
    if (!std::exchange(listed_, true))
      for (const std::string& folder : paths_.image_paths)
        list(!paths_.root.empty() && is_directory(paths_.root + "/" + folder)
                 ? paths_.root + "/" + folder
                 : folder);
    if (const auto* found = find_value(by_name_, name))
      places.insert(places.end(), found->begin(), found->end());
  }

  static bool has_debug_content(const elf_file& candidate, const elf_file& owner) {
    return candidate.find_debug_section("info") != nullptr ||
           (candidate.find_section(".symtab") != nullptr &&
            owner.find_section(".symtab") == nullptr);
  }

 private:
  template <class Accept>
  static std::unique_ptr<elf_file> first_of(const std::vector<std::string>& places, Accept accept) {
    for (const std::string& place : places)
      if (auto candidate = elf_file::open(place); candidate && accept(*candidate)) return candidate;
    return nullptr;
  }

  /// By build id if both have one, else by the checksum that ends the debug link.
  static bool belongs_to(const elf_file& candidate, const elf_file& owner, bytes link) {
    if (!owner.build_id().empty() && !candidate.build_id().empty())
      return owner.build_id() == candidate.build_id();
    if (link.size() < 4) return false;
    std::uint32_t checksum = 0;
    for_each_block(candidate.source(), [&](bytes block) {
      checksum = libdeflate_crc32(checksum, block.data(), block.size());
    });
    return checksum == load<std::uint32_t>(&link[link.size() - 4]);
  }

  void add_by_build_id(std::vector<std::string>& places, const std::vector<std::string>& roots,
                       const std::string& id) {
    if (id.empty()) return;
    const std::string leaf = by_build_id(id) + ".debug";
    for (const std::string& root : roots) places.push_back(root + debug_folder + leaf);
    for (const std::string& folder : paths_.image_paths) places.push_back(folder + leaf);
    add_by_name(places, base_name(leaf));
  }

  void list(const std::string& folder) {
    for (const std::string& each : files_below(folder))
      for (const std::string& key : {std::string{base_name(each)}, module_key(base_name(each))})
        if (!key.empty()) by_name_[key].push_back(folder + "/" + each);
  }

  search_paths paths_;
  std::unique_ptr<debuginfod_client> server_;
  bool listed_ = false;
  std::map<std::string, std::vector<std::string>, std::less<>> by_name_;
};

}  // namespace opcore::detail
