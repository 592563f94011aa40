#pragma once

#include <opcore/base/host.hpp>
#include <opcore/model/image.hpp>
#include <opcore/model/recording_info.hpp>
#include <opcore/object/binary.hpp>
#include <opcore/object/elf/packed_file.hpp>
#include <opcore/object/kernel/file.hpp>
#include <opcore/object/kernel/module_linker.hpp>
#include <opcore/object/kernel/places.hpp>
#include <set>

namespace opcore::detail {

/// The outcome of looking for an image's file.
struct found_file {
  std::shared_ptr<binary> code{};
  notice problem{};           ///< Why there is none.
  bool was_expected = false;  ///< The user named a file, or one is there that does not fit.
  bool is_unchecked = false;  ///< The recording has no build id to compare with.
};

/// Finds the vmlinux or `.ko` file of an image, and makes its offsets those of the image's frames.
class kernel_files {
 public:
  /// `release` is the recorded kernel's. If it is not known, the running one's folders are tried.
  kernel_files(std::shared_ptr<file_search> search, std::string release)
      : places_{std::make_shared<kernel_places>(std::move(search),
                                                release.empty() ? host_names().release : release)},
        release_{std::move(release)} {}

  [[nodiscard]] const std::string& release() const { return places_->release(); }

  /// As /proc/modules spells it; empty for the kernel itself.
  static std::string module_name(const image& of) {
    const std::string label = of.label();
    return of.kind == image_kind::module && label.size() > 2 ? label.substr(1, label.size() - 2)
                                                             : "";
  }

  /// Of the module of that name which is loaded at that address now; empty if there is none.
  static std::string loaded_build_id(const image& wanted) {
    const std::string folder = "/sys/module/" + module_name(wanted);
    if (wanted.kind != image_kind::module ||
        parse_number(read_setting(folder + "/sections/.text")) != wanted.base)
      return {};
    return build_id_in(read_file(folder + "/notes/.note.gnu.build-id").value_or(""));
  }

  /// Code that the kernel writes as it runs.
  static bool is_generated(const image& code) {
    return code.path == "[bpf]" || code.path == "[ftrace]" || code.path == "[kprobes]";
  }

  /// OProfile stores offsets and no address. Elsewhere 0 is what kptr_restrict leaves of one.
  static bool is_hidden(const image& code) {
    const bool is_oprofiles = code.kind == image_kind::module
                                  ? code.path.starts_with('/')
                                  : code.path == "/proc/kallsyms" || code.path == "/no-vmlinux";
    return code.base == 0 && !is_oprofiles && !is_generated(code);
  }

  static notice explain_hidden() {
    return {
        "kernel addresses were hidden from the recorder (kernel.kptr_restrict)",
        "Record again as root with kernel.kptr_restrict at 0 or 1; no file can make up for it."};
  }

  /// What would supply a file for `wanted`.
  [[nodiscard]] std::string remedy(const image& wanted) const {
    return std::string{"Install the kernel's debug package"} +
           (release_.empty() ? "" : " for " + release_) + ", or pass " +
           (wanted.kind == image_kind::kernel ? "--vmlinux FILE" : "--image-path DIR") +
           (wanted.build_id.empty() ? "." : " or --debuginfod (build id " + wanted.build_id + ").");
  }

  found_file open(const image& wanted) {
    if (is_generated(wanted)) return {};
    if (is_hidden(wanted)) return {.problem = explain_hidden()};
    if (wanted.build_id.empty() && wanted.found_at.empty()) return open_unchecked(wanted);
    return first_that_fits(wanted, candidates(*places_, wanted), true);
  }

  /// The kernel's code alone, from the image that was booted.
  std::shared_ptr<binary> open_boot_image(const image& wanted) {
    if (wanted.kind != image_kind::kernel || is_hidden(wanted) || wanted.build_id.empty())
      return nullptr;
    return first_that_fits(wanted, places_->boot_images(), false).code;
  }

 private:
  using list = kernel_places::list;

  /// The files that were named for this very image.
  static list named(const search_paths& paths, const image& wanted) {
    if (wanted.kind == image_kind::module)
      return wanted.found_at.empty() ? list{} : list{wanted.found_at};
    list places;
    if (!paths.vmlinux.empty()) places.push_back(paths.vmlinux);
    if (wanted.path.starts_with('/') && wanted.base != 0) {
      if (!paths.root.empty()) places.push_back(paths.root + wanted.path);
      places.push_back(wanted.path);
    }
    return places;
  }

  static list candidates(kernel_places& places, const image& wanted) {
    list found = named(places.search().paths(), wanted);
    if (wanted.build_id.empty()) return found;
    if (wanted.kind == image_kind::kernel && wanted.path.starts_with('/'))
      places.search().add_by_name(found, base_name(wanted.path));
    const list more = places.all(module_name(wanted), wanted.build_id);
    found.insert(found.end(), more.begin(), more.end());
    return found;
  }

  /// Without links, repeats and paths that lead nowhere.
  static list existing(const list& places) {
    list found;
    std::set<std::string> seen{""};
    for (const std::string& each : places)
      if (seen.insert(absolute_path(each)).second) found.push_back(each);
    return found;
  }

  static std::unique_ptr<elf_file> open_as(const image& wanted, const std::string& path) {
    auto opened = open_packed(path);
    if (!opened) {
      const bool is_open = static_cast<bool>(file::open_regular(path));
      throw malformed{is_open ? "is not an ELF file" : "cannot be read: " + errno_text(errno)};
    }
    const bool is_module = wanted.kind == image_kind::module;
    if (opened->is_relocatable() != is_module)
      throw malformed{is_module ? "is not a module" : "is not a kernel"};
    if (is_module && opened->machine() != architecture::x86_64 &&
        opened->machine() != architecture::aarch64)
      throw malformed{"is for neither x86-64 nor AArch64"};
    if (!wanted.build_id.empty() && !same_build_id(wanted.build_id, opened->build_id()))
      throw malformed{"is another build than the recorded one"};
    return opened;
  }

  /// A debug file serves if nothing else does.
  found_file first_that_fits(const image& wanted, const list& places, bool may_fetch) {
    found_file result = nothing_for(wanted);
    const auto attempt = [&](const std::string& path) {
      if (path.empty() || (result.code && has_code(result.code->elf()))) return;
      try {
        auto opened = open_as(wanted, path);
        if (!result.code || has_code(*opened)) result.code = prepare(wanted, std::move(opened));
      } catch (const malformed& why) {
        if (!std::exchange(result.was_expected, true))
          result.problem.text = path + " " + why.cause();
      }
    };
    std::ranges::for_each(existing(places), attempt);
    if (debuginfod_client* server = may_fetch ? places_->search().server() : nullptr) {
      if (!result.code) attempt(server->debug_file(wanted.build_id));
      if (!result.code || !has_code(result.code->elf()))
        attempt(server->executable(wanted.build_id));
    }
    const list expected = named(places_->search().paths(), wanted);
    if (!expected.empty() && !std::exchange(result.was_expected, true))
      result.problem.text = expected.back() + " is missing";
    return result;
  }

  [[nodiscard]] found_file nothing_for(const image& wanted) const {
    return {.problem = {wanted.kind == image_kind::kernel ? "no vmlinux was found"
                                                          : "its .ko file was not found",
                        remedy(wanted)}};
  }

  /// perf often leaves out build ids. Then only what the user points to is taken, if it is for the
  /// recorded release and has no rival, or else the module that is loaded at that address now.
  found_file open_unchecked(const image& wanted) {
    if (!wanted.problem.empty()) return {.problem = {wanted.problem, remedy(wanted)}};
    image guess = wanted;
    guess.build_id = release_ == host_names().release ? loaded_build_id(wanted) : "";
    found_file result = nothing_for(wanted);
    const list own = existing(named(places_->search().paths(), wanted));
    list places = own;
    if (own.empty() && !release_.empty()) places = existing(places_->given(module_name(wanted)));
    result.problem = {"the recording has no build id for it",
                      wanted.kind == image_kind::kernel
                          ? "Pass --vmlinux FILE, if you know which kernel it was."
                          : "Pass --image-path DIR, if you know which modules were loaded."};
    std::map<std::string, list> builds;
    for (const std::string& path : guess.build_id.empty() ? places : list{}) {
      const auto opened = open_packed(path);
      const std::string release = opened ? release_of(*opened) : "";
      if (!release.empty() && !release_.empty() && release != release_) {
        result.problem.text = path + " is for " + release + ", not " + release_;
        result.was_expected = true;
      } else if (opened && (!release.empty() || !own.empty())) {
        builds[opened->build_id()].push_back(path);
      }
    }
    if (builds.size() > 1 && own.empty()) {
      result.problem.text += ", and " + builds.begin()->second[0] + " and " +
                             builds.rbegin()->second[0] + " are different builds";
      result.was_expected = true;
    } else if (!builds.empty()) {
      result = first_that_fits(wanted, own.empty() ? builds.begin()->second : list{own[0]}, false);
    } else if (!guess.build_id.empty()) {
      result = first_that_fits(guess, candidates(*places_, guess), true);
    }
    result.is_unchecked = result.code != nullptr;
    return result;
  }

  std::shared_ptr<binary> prepare(const image& wanted, std::unique_ptr<elf_file> opened) {
    std::optional<module_layout> layout;
    if (wanted.kind == image_kind::module) {
      module_layout::anchors known;
      for (const auto& [start, each] : wanted.symbols) known[each.name] = start.value;
      opened = module_linker::link(*opened, layout.emplace(*opened, known));
    } else if (const auto origin = kernel_origin(*opened, wanted.base_symbol, wanted.base)) {
      opened->count_offsets_from(*origin);
    } else {
      throw malformed{"does not have '" + wanted.base_symbol + "' where the recording has it"};
    }
    const image same{.kind = wanted.kind,
                     .path = wanted.path,
                     .build_id = opened->build_id(),
                     .base = wanted.base};
    auto code = std::make_shared<binary>(std::move(opened), wanted.path, places_->shared_search());
    code->find_debug_file_with([places = places_, same, layout](const elf_file& owner) {
      return find_debug_file(*places, same, owner, layout);
    });
    return code;
  }

  static std::unique_ptr<elf_file> find_debug_file(kernel_places& places, const image& wanted,
                                                   const elf_file& owner,
                                                   const std::optional<module_layout>& layout) {
    std::unique_ptr<elf_file> best;
    const auto has_dwarf = [](const std::unique_ptr<elf_file>& each) {
      return each && each->find_debug_section("info") != nullptr;
    };
    const auto attempt = [&](const std::string& path) {
      if (has_dwarf(best) || absolute_path(path) == absolute_path(owner.path())) return;
      try {
        auto opened = open_as(wanted, path);
        if (!file_search::has_debug_content(*opened, owner)) return;
        best = layout ? module_linker::link(*opened, *layout) : std::move(opened);
      } catch (const malformed&) {
        return;  // Another build's.
      }
    };
    if (wanted.build_id.empty()) return nullptr;
    list all = candidates(places, wanted);
    const std::string link = owner.read(owner.find_section(".gnu_debuglink"));
    const std::string name{base_name(byte_cursor{link}.c_string())};
    if (!name.empty()) {
      for (const char* between : {"/", "/.debug/"})
        all.push_back(directory_of(owner.path()) + between + name);
      places.search().add_by_name(all, name);
    }
    std::ranges::for_each(existing(all), attempt);
    if (debuginfod_client* server = has_dwarf(best) ? nullptr : places.search().server())
      attempt(server->debug_file(wanted.build_id));
    return best;
  }

  std::shared_ptr<kernel_places> places_;
  std::string release_;
};

}  // namespace opcore::detail
