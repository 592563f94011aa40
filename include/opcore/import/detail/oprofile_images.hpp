#pragma once

#include <opcore/model/catalog.hpp>
#include <opcore/object/binary.hpp>
#include <opcore/object/elf/packed_file.hpp>

namespace opcore::detail {

/// The `ImageFinder` for OProfile's sessions. They identify a file only by its modification time,
/// which copying changes, so a file with another time is used with a warning, as OProfile does.
class oprofile_images {
 public:
  oprofile_images(catalog& catalog, const search_paths& paths)
      : catalog_{catalog}, search_{paths} {}

  std::uint64_t identify(image& wanted, std::uint64_t recorded_time, bool is_kernel) {
    if (wanted.kind == image_kind::vdso)
      wanted.problem = "OProfile does not record which vDSO it was";
    if (wanted.path == "/no-vmlinux") wanted.problem = "it was recorded without kernel symbols";
    if (wanted.path == "/proc/kallsyms") wanted.base_symbol = "_stext";
    if (wanted.kind != image_kind::file && wanted.kind != image_kind::module) return 0;
    const auto found = find(wanted, recorded_time, is_kernel);
    if (!found) {
      wanted.problem = wanted.kind == image_kind::file ? "the file is missing"
                                                       : "its .ko file is not below --image-path";
      return 0;
    }
    wanted.found_at = absolute_path(found->path());
    wanted.build_id = found->build_id();
    if (wanted.build_id.empty())
      wanted.content_hash = content_hash(file::open_regular(found->path()));
    if (!has_time(*found, recorded_time))
      catalog_.warn({"the last modified time of " + wanted.found_at +
                         " is not the recorded one: if it is another build, its names are wrong",
                     "Point --image-path or --root at the file that was recorded."});
    // Positions in a vmlinux count from the start of its code.
    const elf_file::section* text =
        is_kernel && wanted.kind == image_kind::file ? found->find_section(".text") : nullptr;
    return text != nullptr ? text->header.sh_offset : 0;
  }

  /// Each function reaches to the next one. In a module only `.text` has a known place.
  static std::vector<symbol> functions_in(const std::string& path) {
    const auto object = open_packed(path);
    if (!object) return {};
    const symbol_section entries{*object, object->find_section(".symtab")};
    std::map<std::uint64_t, symbol> found;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Elf64_Sym each = entries[i];
      if (ELF64_ST_TYPE(each.st_info) != STT_FUNC || each.st_shndx >= object->sections().size())
        continue;
      const elf_file::section& home = object->sections()[each.st_shndx];
      const elf_address start = home.start() + each.st_value;
      if (!home.contains(start) || (home.start().value == 0 && home.name != ".text")) continue;
      found[start.value] = {entries.name_of(each),
                            {start.value},
                            each.st_size != 0 ? each.st_size : home.end() - start,
                            start};
    }
    std::vector<symbol> functions;
    for (auto& [start, each] : found) {
      if (!functions.empty())
        functions.back().size =
            std::min(functions.back().size, start - functions.back().start.value);
      functions.push_back(std::move(each));
    }
    return functions;
  }

 private:
  static bool has_time(const elf_file& candidate, std::uint64_t time) {
    return time == 0 || static_cast<std::uint64_t>(candidate.status().st_mtim.tv_sec) == time;
  }

  std::unique_ptr<elf_file> find(const image& wanted, std::uint64_t time, bool is_kernel) {
    const search_paths& paths = search_.paths();
    std::vector<std::string> modules;
    if (wanted.kind == image_kind::module) {
      // A module's file may have dashes where its name has underscores.
      modules = {wanted.path + ".ko", wanted.path + ".ko"};
      std::ranges::replace(modules.back(), '_', '-');
      for (std::string& each : modules) each.insert(0, paths.root);
      search_.add_by_name(modules, module_key(base_name(modules.front())));
    } else if (is_kernel && !paths.vmlinux.empty()) {
      return elf_file::open(paths.vmlinux);
    }
    for (const std::uint64_t required : {time, std::uint64_t{0}}) {
      const auto accept = [&](const elf_file& each) { return has_time(each, required); };
      for (const std::string& place : modules)
        if (auto found = open_packed(place); found && accept(*found)) return found;
      if (auto found = modules.empty() ? search_.find_binary(wanted.path, "", accept) : nullptr)
        return found;
    }
    return nullptr;
  }

  catalog& catalog_;
  file_search search_;
};

}  // namespace opcore::detail
