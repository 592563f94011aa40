#pragma once

#include <opcore/model/imported_code.hpp>
#include <opcore/model/symbol_files.hpp>
#include <opcore/object/dwarf/index.hpp>
#include <opcore/symbols/function_finder.hpp>
#include <opcore/symbols/image_store.hpp>
#include <opcore/symbols/kernel_symbols.hpp>

namespace opcore::detail {

/// The `SymbolTable` and `LineTable` behind `symbolizer`. It also explains what it cannot find.
class file_symbols final : public symbol_files {
 public:
  explicit file_symbols(const search_paths& paths = {}) : images_{paths}, kernel_{paths.kallsyms} {
    if (paths.vmlinux.empty()) return;
    const auto given = file::open_regular(paths.vmlinux);
    if (!given) throw error{errno_text(errno), paths.vmlinux, "Check --vmlinux."};
    if (!may_hold_elf(given))
      throw error{"is not a vmlinux", paths.vmlinux,
                  "Name the kernel's ELF file; a list of symbols goes with --kallsyms."};
  }

  [[nodiscard]] std::shared_ptr<symbol_files> another() const override {
    return std::make_shared<file_symbols>(images_.search()->paths());
  }

  std::optional<symbol> find_symbol(const image& owner, file_offset offset) override {
    std::optional<symbol> recorded;
    if (const symbol* stored = owner.symbol_at(offset)) recorded = *stored;
    if (recorded && !recorded->placeholder) return recorded;
    if (owner.in_kernel()) return find_in_kernel(owner, offset);
    // Debug symbols installed since the recording may have the real name.
    binary* code = images_.open(owner);
    auto found = code != nullptr ? function_finder{*code, owner.path}.find(offset) : std::nullopt;
    return found ? found : recorded;
  }

  void prefetch(const catalog& catalog) override {
    images_.expect_kernel(catalog.info.kernel_release);
    is_own_recording_ = catalog.info.format == "opcore";
    // opcore's own recordings have their kernel names with them.
    if (is_own_recording_ || catalog.event_count() == 0 || !catalog[event_id{}].samples_kernel)
      return;
    for (std::size_t i = 0; i < catalog.image_count(); ++i)
      if (const image& each = catalog[image_id(i)];
          each.kind == image_kind::kernel && imported::problem_of(each) == nullptr)
        kernel_.prefetch(each);
  }

  void prefetch_lines(std::span<const image* const> owners) override {
    std::vector<std::pair<image_id, binary*>> wanted;
    for (const image* each : owners)
      if (binary* code =
              each->lines.empty() && !dwarf_.contains(each->id) ? images_.open(*each) : nullptr;
          code != nullptr && code->dwarf_file() != nullptr)
        wanted.emplace_back(each->id, code);
    std::vector<std::unique_ptr<dwarf_file>> opened(wanted.size());
    in_parallel(wanted.size(), [&](std::size_t i) {
      opened[i] = std::make_unique<dwarf_file>(*wanted[i].second->dwarf_file());
    });
    for (std::size_t i = 0; i < wanted.size(); ++i)
      dwarf_.try_emplace(wanted[i].first,
                         std::make_unique<dwarf_index>(
                             std::move(opened[i]), wanted[i].second->search(), wanted[i].second));
  }

  std::vector<source_location> find_lines(const image& owner, file_offset offset) override {
    return locate(owner, offset, true);
  }

  source_location find_line(const image& owner, file_offset offset) override {
    std::vector<source_location> chain = locate(owner, offset, false);
    return chain.empty() ? source_location{} : std::move(chain.front());
  }

  std::string read_code(const image& owner, file_offset start, std::uint64_t size) override {
    binary* code = images_.open(owner);
    return code != nullptr ? code->elf().read(start, size) : "";
  }

  std::optional<elf_address> address_of(const image& owner, file_offset offset) override {
    binary* code = images_.open(owner);
    return code != nullptr ? code->elf().to_address(offset) : std::nullopt;
  }

  notice explain_missing_names(const image& owner) override {
    const std::string build = build_id_note(owner);
    if (const auto* why = imported::problem_of(owner);
        why != nullptr && images_.open(owner) == nullptr)
      return {std::string{why->text}, why->remedy};
    if (owner.kind == image_kind::unknown)
      return {
          "no mapping covers their addresses",
          "The kernel does not report code that mremap moves. If records were lost, record again."};
    if (is_generated_code(owner))
      return {owner.problem.empty() ? "it is generated code that no perf map or jitdump names"
                                    : owner.problem,
              "operf names the code of Java and node if it records call stacks. Have any other "
              "runtime write a perf map."};
    if (owner.in_kernel()) return explain_kernel_names(owner);
    if (owner.kind == image_kind::vdso && images_.open(owner) == nullptr)
      return {images_.problem(owner), "Record with operf, which stores its names."};
    if (owner.kind == image_kind::vdso)
      return {"the kernel ships it without local symbols",
              "Install the kernel's debug package" + build + "."};
    if (images_.open(owner) == nullptr) return explain_missing_file(owner);
    return {"the file is stripped",
            "Install its debug symbols" + build + ", or pass --image-path or --debuginfod."};
  }

  std::optional<notice> explain_missing_lines(const image& owner) override {
    // No file could add to such a profile.
    const auto* why = imported::problem_of(owner);
    if (!owner.lines.empty() || (why != nullptr && why != &imported::pprof_without_id))
      return std::nullopt;
    // Few machines have the kernel's files, so only one that was expected is missed.
    if (owner.in_kernel()) {
      const found_file& found = images_.outcome(owner);
      return !found.code && found.was_expected ? std::optional{found.problem} : std::nullopt;
    }
    // The kernel's own mappings, such as [uprobes], never had a file.
    const bool has_file = owner.kind == image_kind::file && !owner.path.starts_with('[');
    if (!has_file || images_.open(owner) != nullptr) return std::nullopt;
    return explain_missing_file(owner);
  }

  /// Why there is no file for an image of the kind `file`, and what would supply one.
  notice explain_missing_file(const image& owner) {
    if (const auto* why = imported::problem_of(owner)) return {std::string{why->text}, why->remedy};
    const bool has_identity = !owner.build_id.empty() || !owner.content_hash.empty();
    if (!has_identity && !is_own_recording_)
      return {images_.problem(owner),
              "Point --image-path or --root at a separate copy of the file that was recorded."};
    if (!has_identity)
      return {images_.problem(owner),
              "Record again with the file in its place, or convert again with --image-path."};
    return {images_.problem(owner), "Point --image-path or --root at the file that was recorded" +
                                        build_id_note(owner) + "."};
  }

  /// The verified files behind the images.
  image_store& images() { return images_; }

  [[nodiscard]] std::vector<notice> doubts() const override {
    std::vector<notice> found = images_.doubts();
    if (!lacking_split_units_.empty())
      found.push_back(
          {"inlined frames are missing, because no matching .dwp or .dwo file was found for " +
               join(lacking_split_units_, ", "),
           "Put NAME.dwp beside the binary, or in a folder given with --image-path."});
    return found;
  }

 private:
  std::vector<source_location> locate(const image& owner, file_offset offset, bool with_inlines) {
    if (const auto* recorded = find_value(owner.lines, offset)) return *recorded;
    std::vector<source_location> chain;
    binary* code = images_.open(owner);
    const auto at = code != nullptr ? code->elf().to_address(offset) : std::nullopt;
    if (!at) return chain;
    if (const auto& dwarf = memoized(dwarf_, owner.id, [&] { return index_dwarf(*code); })) {
      for (const dwarf_location& each : dwarf->locate(*at, with_inlines))
        chain.push_back({std::string{each.function}, std::string{each.file}, each.line,
                         each.function_line, std::string{each.declaration}});
      if (dwarf->lacks_split_units()) lacking_split_units_.insert(owner.path);
    }
    return chain.empty() && code->go() != nullptr ? locate_in_go(*code, *at, with_inlines) : chain;
  }

  static std::vector<source_location> locate_in_go(binary& code, elf_address at,
                                                   bool with_inlines) {
    const go_table& go = *code.go();
    const auto function = go.find(at);
    if (!function) return {};
    const auto source_at = [&](elf_address place) {
      return source_location{"", std::string{go.file(*function, place)}, go.line(*function, place)};
    };
    if (!with_inlines) return {source_at(at)};
    const auto calls = go.inlined_calls(*function, at, [&](std::uint64_t offset, auto size) {
      return code.elf().read(code.go_function_data() + offset, size);
    });
    if (!calls) return {};  // The line is that of some other function.
    std::vector chain{source_at(at)};
    for (const go_table::inlined_call& each : *calls) {
      chain.back().function = each.name;
      chain.back().function_line = each.first_line;
      chain.push_back(source_at(each.site));
    }
    return chain;
  }

  /// A symbol list wins over a file. What the kernel's own list lacks is not in vmlinux either, so
  /// that is not opened unasked.
  std::optional<symbol> find_in_kernel(const image& owner, file_offset offset) {
    if (auto listed = kernel_.find(owner, offset)) return listed;
    if (owner.kind == image_kind::kernel && images_.search()->paths().vmlinux.empty() &&
        (!owner.symbols.empty() || kernel_.problem(owner).empty()))
      return std::nullopt;
    binary* code = images_.open(owner);
    auto found = code != nullptr ? function_finder{*code, owner.path}.find(offset) : std::nullopt;
    // No linker gave a module addresses.
    if (found && owner.kind == image_kind::module) found->address = found->address + owner.base;
    return found;
  }

  notice explain_kernel_names(const image& owner) {
    const std::string with_list =
        "pass --kallsyms a copy of /proc/kallsyms from the recorded boot.";
    if (kernel_files::is_hidden(owner)) return kernel_files::explain_hidden();
    if (!owner.problem.empty() && owner.build_id.empty())
      return {owner.problem, "Record again as root; for a module, try --image-path."};
    const std::string list = kernel_.problem(owner);
    const bool has_list = list.empty() || !owner.symbols.empty();
    if (kernel_files::is_generated(owner) || (has_list && owner.kind == image_kind::kernel))
      return {has_list ? "the kernel's symbol list does not cover them" : list,
              "Record as root, or " + with_list};
    const found_file& found = images_.outcome(owner);
    notice why = found.problem;
    if (found.code)
      why = {found.code->elf().path() + " has no function that is known to lie there",
             images_.kernel().remedy(owner)};
    return {
        (has_list ? "the kernel's symbol list does not cover them" : list) + ", and " + why.text,
        why.remedy + " Or " + with_list};
  }

  static std::string build_id_note(const image& owner) {
    return owner.build_id.empty() ? "" : " (build id " + owner.build_id + ")";
  }

  static std::unique_ptr<dwarf_index> index_dwarf(binary& code) {
    elf_file* source = code.dwarf_file();
    if (source == nullptr) return nullptr;
    return std::make_unique<dwarf_index>(std::make_unique<dwarf_file>(*source), code.search(),
                                         &code);
  }

  image_store images_;
  kernel_symbols kernel_;
  std::map<image_id, std::unique_ptr<dwarf_index>> dwarf_;
  std::set<std::string> lacking_split_units_;
  bool is_own_recording_ = false;
};

}  // namespace opcore::detail
