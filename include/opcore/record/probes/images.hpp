#pragma once

#include <spawn.h>
#include <sys/wait.h>

#include <opcore/base/pattern.hpp>
#include <opcore/object/binary.hpp>
#include <opcore/object/dwarf/inlined_copies.hpp>
#include <opcore/record/capture/mapped_file.hpp>
#include <opcore/record/process/child_process.hpp>

namespace opcore::detail {

/// A file that may be probed.
struct probe_image {
  std::string path;
  std::string needed_as;  ///< The name that the program asks for, which is often a link.
  std::shared_ptr<binary> code;
  std::shared_ptr<inlined_copies> copies{};

  /// Reads all of the debug information, the first time.
  const inlined_copies& inlined() {
    if (!copies) copies = std::make_shared<inlined_copies>(*code);
    return *copies;
  }

  /// `libz` means `libz.so.1`.
  [[nodiscard]] bool is_called(const std::string& pattern) const {
    return std::ranges::any_of(std::array{&path, &needed_as}, [&](const std::string* each) {
      const std::string name{base_name(*each)};
      return matches(pattern, name) || matches(pattern, *each) || name.starts_with(pattern + ".so");
    });
  }
};

/// The program that is to be probed, its libraries, and any other files that the user names.
class probe_images {
 public:
  /// Of the `command` that is about to start or, if that is empty, of a running process.
  probe_images(pid_t pid, const std::string& command) : has_listed_{command.empty()} {
    if (!command.empty()) {
      const std::string path = find_command(command);
      if (!exists(path)) throw launch_error{command, ENOENT};
      program_ = open(behind_script(path));
      return;
    }
    for (const auto& each : mappings_of(pid).value_or(std::vector<mapping_record>{})) {
      auto elf = each.executable && each.path.starts_with('/')
                     ? elf_file::open(open_mapped_file(each), each.path)
                     : nullptr;
      if (!elf) continue;
      probe_image* added = keep({each.path, each.path,
                                 std::make_shared<binary>(std::move(elf), each.path, search_,
                                                          proc_path(each.tid, "root"))});
      if (each.path == executable_of(each.tid)) program_ = added;
      if (added != program_) libraries_.push_back(added);
    }
  }

  /// Null if the command is not an ELF file.
  [[nodiscard]] probe_image* program() const { return program_; }

  const std::vector<probe_image*>& libraries() {
    if (std::exchange(has_listed_, true) || program_ == nullptr) return libraries_;
    for_each_line(ask_loader(), [&](std::string_view line) {
      if (const auto arrow = line.find(" => "); arrow != std::string_view::npos)
        line.remove_prefix(arrow + 4);
      if (line.find('/') == std::string_view::npos) return;
      if (probe_image* found = open(std::string{line.substr(0, line.rfind(" (0x"))}))
        libraries_.push_back(found);
    });
    return libraries_;
  }

  /// Debug information is mapped, and a mapped file that is truncated would kill the recorder.
  void close_debug_information() {
    for (auto& [identity, image] : all_) image.copies.reset();
  }

  /// The images that a user means by a path, a name or a glob.
  std::vector<probe_image*> called(const std::string& pattern) {
    if (probe_image* named = pattern.find('/') != std::string::npos ? open(pattern) : nullptr)
      return {named};
    std::vector<probe_image*> found = libraries();
    if (program_ != nullptr) found.insert(found.begin(), program_);
    std::erase_if(found, [&](const probe_image* each) { return !each->is_called(pattern); });
    if (probe_image* named = found.empty() ? open(pattern) : nullptr) found.push_back(named);
    return found;
  }

 private:
  /// A script's interpreter, or else `path` itself.
  static std::string behind_script(const std::string& path) {
    const std::string head = file::open_regular(path).read_at(0, 256);
    if (!head.starts_with("#!")) return path;
    std::string_view line = std::string_view{head}.substr(2, head.find('\n') - 2);
    std::string_view word = take_word(line);
    if (base_name(word) == "env")
      for (word = take_word(line); word.starts_with('-');) word = take_word(line);
    return find_command(std::string{word});
  }

  probe_image* open(const std::string& path) {
    const std::string real = absolute_path(path);
    auto elf = elf_file::open(real);
    if (!elf) return nullptr;
    auto code = std::make_shared<binary>(std::move(elf), real, search_);
    return keep({real, path, code});
  }

  probe_image* keep(const probe_image& added) {
    const file_status& status = added.code->elf().status();
    return &all_.try_emplace({status.st_dev, status.st_ino}, added).first->second;
  }

  /// Only the program's own loader knows which files it will choose. Listing them runs none of
  /// the program's code.
  std::string ask_loader() {
    const elf_file& elf = program_->code->elf();
    const auto named = std::ranges::find(elf.segments(), PT_INTERP, &GElf_Phdr::p_type);
    std::array<int, 2> ends{};
    if (named == elf.segments().end() || ::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
    const file answer{ends[0]};
    file theirs{ends[1]};
    std::string loader = elf.read(file_offset{named->p_offset}, named->p_filesz);
    std::string flag = "--list";
    const std::array<char*, 4> words{loader.data(), flag.data(), program_->path.data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, theirs.descriptor(), STDOUT_FILENO);
    pid_t child = 0;
    const int cause = ::posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    theirs = {};
    std::string list = answer.read_rest();
    if (cause == 0) ::waitpid(child, nullptr, 0);
    return list;
  }

  std::shared_ptr<file_search> search_ = std::make_shared<file_search>(search_paths{});
  std::map<std::pair<dev_t, ino_t>, probe_image> all_;
  probe_image* program_ = nullptr;
  std::vector<probe_image*> libraries_;
  bool has_listed_;
};

}  // namespace opcore::detail
