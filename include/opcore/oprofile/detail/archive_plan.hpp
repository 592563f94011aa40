#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/base/io/staged_file.hpp>
#include <opcore/object/dwarf/split_units.hpp>
#include <opcore/sources/oprofile/file_name.hpp>
#include <opcore/sources/session_runs.hpp>
#include <opcore/symbols/image_store.hpp>

namespace opcore::detail {

/// The files that an archive needs, and where in it each goes. Images keep their recorded paths.
class archive_plan {
 public:
  struct item {
    std::string source;
    std::string place;  ///< An absolute path, within the archive.
  };

  std::vector<item> items;
  std::vector<notice> warnings;

  /// The binaries of all frames, with their debug files.
  void add_images(const dataset& data, image_store& store) {
    const catalog& catalog = data.catalog();
    std::set<std::pair<std::string, image_id>> used;
    std::vector<bool> is_seen(catalog.stack_count());
    for (const auto& stacks : {data.samples(), data.arcs()}) {
      for (const sample_view& each : stacks) {
        used.emplace(each.app().path, each.app().id);
        for (stack_id stack = each.raw().stack; stack != stack_id::empty && !is_seen[index(stack)];
             stack = catalog.caller(stack)) {
          is_seen[index(stack)] = true;
          used.emplace(catalog.leaf_image(stack).path, catalog.leaf_image(stack).id);
        }
      }
    }
    for (const auto& [path, id] : used) {
      const image& owner = catalog[id];
      if (owner.in_kernel()) add_kernel_files(owner, store);
      if (owner.kind != image_kind::file) continue;
      if (binary* code = store.open(owner)) {
        add_binary(owner, *code);
      } else {
        warnings.push_back({path + " is not in the archive: " + store.problem(owner),
                            "Point --image-path or --root at the file that was recorded."});
      }
    }
    for (notice& each : store.doubts()) warnings.push_back(std::move(each));
  }

  /// The files of one of OProfile's sessions that hold chosen samples, so that OProfile can read
  /// the archive too. JIT objects and loss counts go where reports look for them.
  void add_oprofile_session(const std::string& given, const dataset& data) {
    const std::string folder = absolute_path(given);
    const std::string inside =
        std::string{system_session_dir} + "/samples/" + std::string{base_name(folder)} + "/";
    std::set<file_key> chosen;
    for (const auto& stacks : {data.samples(), data.arcs()})
      for (const sample_view& each : stacks) chosen.insert(key_of(each));
    const oprofile::session_files files{folder, archive_of(folder)};
    for (const auto& [place, source] : files.side_files) add(source, inside + place);
    for (const oprofile::file_name& each : files.samples)
      if (chosen.contains(key_of(each)))
        add(folder + "/" + each.relative_path, inside + each.relative_path);
    const std::string top = directory_of(directory_of(folder));
    for (const std::string name : {"/abi", "/samples/operf.log", "/samples/oprofiled.log"})
      if (exists(top + name)) add(top + name, system_session_dir + name);
  }

  /// The inputs under the names that they keep in the archive. The parts of a rotated run are one
  /// session. If two sessions would clash there is one, "current".
  static std::map<std::string, std::vector<std::string>> sessions_of(
      const std::vector<std::string>& inputs) {
    std::map<std::string, std::vector<std::string>> sessions;
    std::map<std::string, session_origin> origins;
    std::map<std::string, std::set<std::string>> previous_parts;
    for (const std::string& each : inputs) {
      const session_origin origin = origin_of(each, previous_parts);
      if (origins.try_emplace(origin.name, origin).first->second.place != origin.place)
        return {{"current", inputs}};
      sessions[origin.name].push_back(each);
    }
    return sessions;
  }

  /// The folder of an archive that has its sessions.
  static output_folder samples_folder(const output_folder& archive) {
    return archive.below(std::string{system_session_dir} + "/samples");
  }

  /// Removes what an earlier run left of a session, which would be mixed with the new one or hide
  /// it. A new recording has replaced the old one by then.
  static void clear_session(const output_folder& samples, const std::string& name,
                            bool is_recording) {
    if (!is_recording) samples.remove(recording_name(name));
    samples.remove(name);
  }

  /// Throws if the archive holds a file that would be replaced, and must not be.
  void check_places(const output_folder& archive, const std::vector<std::string>& sessions) const {
    for (const item& each : items) protected_files::add(each.source, protected_files::input);
    const output_folder samples = samples_folder(archive);
    for (const std::string& each : sessions)
      check_replaceable(samples, recording_name(each), file_content::recording,
                        samples.path_of(recording_name(each)));
    for_each_copy(archive, [](const file& source, const auto& folder, const std::string& name) {
      check_replaceable(folder, name, content_of(source), folder.path_of(name));
    });
  }

  /// Copies keep their modification times, by which OProfile's sessions know them. They are
  /// writable, so that a later run can replace them, and no more readable than their originals.
  void copy_to(const output_folder& archive) const {
    for_each_copy(archive, [](const file& source, const auto& folder, const std::string& name) {
      const file_status status = source.status();
      staged_file copy{folder, name, content_of(source), (status.st_mode & 0777U) | S_IWUSR};
      copy.quote(read_link(source.own_link()));
      for_each_block(source, [&](bytes block) { copy.write(block); });
      const std::array times{status.st_atim, status.st_mtim};
      ::futimens(copy.data().descriptor(), times.data());
      copy.publish();
    });
  }

 private:
  struct session_origin {
    std::string name;
    std::string place;  ///< The same for all parts of one session.
  };

  /// `previous_parts` remembers the files of each session directory's previous session.
  static session_origin origin_of(const std::string& input,
                                  std::map<std::string, std::set<std::string>>& previous_parts) {
    const std::filesystem::path path = absolute_path(input);
    const std::filesystem::path folder = path.parent_path();
    if (is_directory(input)) return {path.filename(), path};
    if (path.extension() != ".opcore") return {"current", input};
    const bool is_rotated = !rotated_stem(path.filename().string()).empty();
    if (folder.filename() != "samples") {
      const bool is_saved = folder.parent_path().filename() == "samples" &&
                            (is_rotated || path.stem() == folder.filename());
      return is_saved ? session_origin{folder.filename(), folder}
                      : session_origin{"current", input};
    }
    if (!is_rotated) return {path.stem(), folder};
    const auto [previous, is_new] = previous_parts.try_emplace(folder);
    if (is_new)
      for (std::string& each : session_parts(folder.parent_path(), "previous"))
        previous->second.insert(std::move(each));
    return {previous->second.contains(path) ? "previous" : "current", folder};
  }

  /// Calls `visit(source, folder, name)` for each item, and makes its folder. No link in the
  /// archive is followed.
  template <class Visit>
  void for_each_copy(const output_folder& archive, Visit visit) const {
    for (const item& each : items) {
      const file source = file::open_regular(each.source);
      if (!source)
        throw error{errno_text(errno), each.source, "Read it as its owner, or with sudo."};
      visit(source, archive.below(directory_of(each.place)), std::string{base_name(each.place)});
    }
  }

  /// Application, image, callee's image, event, its period and mask, process, thread and CPU.
  using file_key = std::tuple<std::string, std::string, std::string, std::string, std::uint64_t,
                              std::uint64_t, int, int, int>;

  /// Anonymous images go by their process, since their names differ from file to file.
  static std::string spelled(const auto& owner) {
    return owner.pid != 0 ? std::to_string(owner.pid) : owner.path;
  }

  static file_key key_of(const oprofile::file_name& of) {
    return {spelled(of.app),
            spelled(of.image),
            of.callee ? spelled(*of.callee) : "",
            of.event,
            of.period,
            of.unit_mask,
            of.pid,
            of.tid,
            of.cpu};
  }

  static file_key key_of(const sample_view& of) {
    const catalog& catalog = of.catalog();
    const stack_id caller = catalog.caller(of.raw().stack);
    const bool is_arc = caller != stack_id::empty;
    return {spelled(of.app()),
            spelled(is_arc ? catalog.leaf_image(caller) : of.image()),
            is_arc ? spelled(of.image()) : "",
            of.event().name,
            of.event().period,
            of.event().unit_mask,
            of.task().pid,
            of.task().tid,
            of.raw().cpu};
  }

  /// False if the place is taken. A recorded path cannot climb out with `..`.
  bool add(const std::string& source, const std::string& place) {
    const std::string inside = std::filesystem::path{"/" + place}.lexically_normal().string();
    if (!places_.insert(inside).second) return false;
    items.push_back({absolute_path(source), inside});
    return true;
  }

  static std::string by_id(const elf_file& of) {
    return file_search::debug_folder + file_search::by_build_id(of.build_id());
  }

  /// They go where reports look, whatever their names were. The recording has the names of the
  /// sampled functions, so a file that is simply not installed is not missed.
  void add_kernel_files(const image& owner, image_store& store) {
    if (!owner.found_at.empty()) add(owner.found_at, owner.path + ".ko");
    const found_file& found = store.outcome(owner);
    if (!found.code && found.was_expected)
      warnings.push_back(
          {owner.label() + " is not in the archive: " + found.problem.text, found.problem.remedy});
    binary* code = store.open_for_code(owner);
    if (code == nullptr) return;
    const std::string& release = store.kernel().release();
    const std::string module = kernel_files::module_name(owner);
    const std::string place = !module.empty() ? "/lib/modules/" + release + "/" + module + ".ko"
                              : code == found.code.get() ? "/boot/vmlinux-" + release
                                                         : "/boot/vmlinuz-" + release;
    if (owner.found_at.empty())
      add(code->elf().path(),
          owner.build_id.empty() || code != found.code.get() ? place : by_id(code->elf()));
    if (const elf_file* debug = code->debug_file()) add(debug->path(), by_id(*debug) + ".debug");
    add_shared_debug_file(*code);
  }

  void add_binary(const image& owner, binary& code) {
    // A second build of one path is found by its build id.
    if (!add(code.elf().path(), owner.path) && !owner.build_id.empty())
      add(code.elf().path(), by_id(code.elf()));
    if (const elf_file* debug = code.debug_file()) {
      const std::string link = code.elf().read(code.elf().find_section(".gnu_debuglink"));
      const std::string name{base_name(byte_cursor{link}.c_string())};
      if (name.empty() || !add(debug->path(), directory_of(owner.path) + "/.debug/" + name))
        add(debug->path(), by_id(*debug) + ".debug");
    }
    add_shared_debug_file(code);
    if (const auto package = find_dwarf_package(code)) add(package->path(), owner.path + ".dwp");
  }

  void add_shared_debug_file(binary& code) {
    if (const elf_file* dwarf = code.dwarf_file())
      if (const auto shared = code.search().find_shared_debug_file(*dwarf))
        add(shared->path(), by_id(*shared) + ".debug");
  }

  std::set<std::string> places_;
};

}  // namespace opcore::detail
