#pragma once

#include <opcore/analysis/loaded_profile.hpp>
#include <opcore/base/staged_file.hpp>
#include <opcore/sources/oprofile/file_name.hpp>
#include <opcore/sources/session.hpp>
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
  void add_images(const loaded_profile& loaded, image_store& store) {
    const catalog& known = loaded.catalog();
    std::set<std::pair<std::string, image_id>> used;
    std::vector<bool> is_seen(known.stack_count());
    for (const auto* stacks : {&loaded.samples(), &loaded.arcs()}) {
      for (const sample_view& each : *stacks) {
        used.emplace(each.app().path, each.app().id);
        for (stack_id stack = each.raw().stack; stack != stack_id::empty && !is_seen[index(stack)];
             stack = known.caller(stack)) {
          is_seen[index(stack)] = true;
          used.emplace(known[known[known.leaf(stack)].image].path, known[known.leaf(stack)].image);
        }
      }
    }
    for (const auto& [path, id] : used) {
      const image& owner = known[id];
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
  void add_oprofile_session(const std::string& given, const loaded_profile& loaded) {
    const std::string folder = absolute_path(given);
    const std::string inside =
        std::string{system_session_dir} + "/samples/" + std::string{base_name(folder)} + "/";
    std::set<file_key> chosen;
    for (const auto* stacks : {&loaded.samples(), &loaded.arcs()})
      for (const sample_view& each : *stacks) chosen.insert(key_of(each));
    const oprofile::session_files files{folder, archive_of(folder)};
    for (const auto& [place, source] : files.side_files) add(source, inside + place);
    for (const oprofile::file_name& each : files.samples)
      if (chosen.contains(key_of(each)))
        add(folder + "/" + each.relative_path, inside + each.relative_path);
    const std::string top = directory_of(directory_of(folder));
    for (const std::string name : {"/abi", "/samples/operf.log", "/samples/oprofiled.log"})
      if (exists(top + name)) add(top + name, system_session_dir + name);
  }

  /// The name that each input keeps in the archive. If two would clash there is one, "current".
  static std::vector<std::string> session_names(const std::vector<std::string>& inputs) {
    std::vector<std::string> names;
    for (const std::string& each : inputs) {
      const std::filesystem::path path = absolute_path(each);
      const bool is_session = is_directory(each) || (path.extension() == ".opcore" &&
                                                     path.parent_path().filename() == "samples");
      names.push_back(!is_session ? "current"
                                  : (is_directory(each) ? path.filename() : path.stem()).string());
    }
    return std::set(names.begin(), names.end()).size() == names.size()
               ? names
               : std::vector<std::string>{"current"};
  }

  /// Where a session's recording goes.
  static std::string recording_place(const std::string& archive, const std::string& name) {
    return make_room(archive, session_file(system_session_dir, name));
  }

  /// Removes what an earlier run left of a session, which would be mixed with the new one or hide
  /// it. A new recording has replaced the old one by then.
  static void clear_session(const std::string& archive, const std::string& name,
                            bool is_recording) {
    const std::string recording = recording_place(archive, name);
    if (!is_recording) std::filesystem::remove(recording);
    std::filesystem::remove_all(directory_of(recording) + "/" + name);
  }

  /// Copies keep their modification times, by which OProfile's sessions know them.
  void copy_to(const std::string& archive) const {
    for (const item& each : items) {
      const file source = file::open_regular(each.source);
      if (!source)
        throw error{errno_text(errno), each.source, "Read it as its owner, or with sudo."};
      const file_status status = source.status();
      staged_file copy{make_room(archive, each.place), status.st_mode & 0777U};
      for_each_block(source, [&](bytes block) { copy.write(block); });
      const std::array times{status.st_atim, status.st_mtim};
      ::futimens(copy.data().descriptor(), times.data());
      copy.publish();
    }
  }

  /// Makes the folders for `place`, and returns its path. Nothing is written through a link.
  static std::string make_room(const std::string& archive, const std::string& place) {
    std::error_code problem;
    std::filesystem::create_directories(archive, problem);
    std::string path = archive;
    const std::string folder = directory_of(place);
    for (const std::string_view part : split(folder, '/')) {
      if (part.empty()) continue;
      path.append("/").append(part);
      if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST)
        throw error{"cannot create the folder: " + errno_text(errno), path,
                    "Choose another output directory."};
      if (!read_link(path).empty())
        throw error{"is a symbolic link, which may lead out of the archive", path,
                    "Choose an empty output directory."};
    }
    return archive + place;
  }

 private:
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
    const catalog& known = of.catalog();
    const stack_id caller = known.caller(of.raw().stack);
    const bool is_arc = caller != stack_id::empty;
    return {spelled(of.app()),
            spelled(is_arc ? known[known[known.leaf(caller)].image] : of.image()),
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
  }

  void add_shared_debug_file(binary& code) {
    if (const elf_file* dwarf = code.dwarf_file())
      if (const auto shared = code.search().find_shared_debug_file(*dwarf))
        add(shared->path(), by_id(*shared) + ".debug");
  }

  std::set<std::string> places_;
};

}  // namespace opcore::detail
