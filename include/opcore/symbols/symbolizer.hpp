#pragma once

#include <opcore/model/concepts.hpp>
#include <opcore/object/dwarf_index.hpp>
#include <opcore/symbols/demangle.hpp>
#include <opcore/symbols/function_finder.hpp>
#include <opcore/symbols/image_store.hpp>
#include <opcore/symbols/kernel_symbols.hpp>

namespace opcore {

class symbolizer;

namespace detail {
/// The verified files behind a symbolizer's images.
inline image_store& images_of(symbolizer& symbols);
}  // namespace detail

/// The `SymbolTable` that knows only the names stored in the recording. It opens no file.
struct recorded_symbols {
  static std::optional<symbol> find_symbol(const image& owner, file_offset offset) {
    const symbol* found = owner.symbol_at(offset);
    return found != nullptr ? std::optional{*found} : std::nullopt;
  }
  static std::string demangle(std::string_view name) { return opcore::demangle(name); }
};

/// The usual `SymbolTable` and `LineTable`: names from the recording, then from binaries and debug
/// files that match it. Use one symbolizer for one source.
class symbolizer {
 public:
  explicit symbolizer(const search_paths& paths = {}) : images_{paths}, kernel_{paths.kallsyms} {}

  std::optional<symbol> find_symbol(const image& owner, file_offset offset) {
    auto recorded = recorded_symbols::find_symbol(owner, offset);
    if (recorded && !recorded->placeholder) return recorded;
    if (owner.in_kernel()) return kernel_.find(owner, offset);
    // Debug symbols installed since the recording may have the real name.
    detail::binary* code = images_.open(owner);
    auto found =
        code != nullptr ? detail::function_finder{*code, owner.path}.find(offset) : std::nullopt;
    return found ? found : recorded;
  }

  /// Optional: starts to load what a source that was just opened is likely to need.
  void prefetch(const catalog& names) {
    // opcore's own recordings have their kernel names with them.
    if (names.info.format == "opcore" || names.event_count() == 0 ||
        !names[event_id{}].samples_kernel)
      return;
    for (std::size_t i = 0; i < names.image_count(); ++i)
      if (names[image_id(i)].kind == image_kind::kernel) kernel_.prefetch(names[image_id(i)]);
  }

  std::vector<source_location> find_lines(const image& owner, file_offset offset) {
    if (const auto recorded = owner.lines.find(offset); recorded != owner.lines.end())
      return recorded->second;
    std::vector<source_location> chain;
    detail::binary* code = images_.open(owner);
    const auto at = code != nullptr ? code->elf().to_address(offset) : std::nullopt;
    if (!at) return chain;
    if (detail::dwarf_index* dwarf = dwarf_of(owner, *code))
      for (detail::dwarf_location& each : dwarf->locate(*at, true))
        chain.push_back(
            {std::string{each.function}, std::move(each.file), each.line, each.function_line});
    if (const detail::go_table* go = chain.empty() ? code->go() : nullptr)
      if (const auto function = go->find(*at))
        chain.push_back({"", std::string{go->file(*function, *at)}, go->line(*function, *at)});
    return chain;
  }

  static std::string demangle(std::string_view name) { return opcore::demangle(name); }

  /// Why some code of an image has no name, and what would give it one.
  notice explain_missing_names(const image& owner) {
    const std::string build = build_id_note(owner);
    if (owner.kind == image_kind::unknown)
      return {
          "no mapping covers their addresses",
          "The kernel does not report code that mremap moves. If records were lost, record again."};
    if (owner.kind == image_kind::anonymous || owner.kind == image_kind::jit)
      return {owner.problem.empty() ? "it is generated code that no perf map or jitdump names"
                                    : owner.problem,
              "Run node with --perf-basic-prof, or java with -XX:+UnlockDiagnosticVMOptions "
              "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer."};
    if (owner.in_kernel()) {
      const std::string problem = kernel_.problem(owner);
      return {problem.empty() ? "the kernel's symbol list does not cover them" : problem,
              !owner.problem.empty() ? "Record again as root; for a module, try --image-path."
                                     : "Record as root, or pass --kallsyms a copy of "
                                       "/proc/kallsyms from the recorded boot."};
    }
    if (owner.kind == image_kind::vdso && images_.open(owner) == nullptr)
      return {images_.problem(owner), "Record with operf, which stores its names."};
    if (owner.kind == image_kind::vdso)
      return {"the kernel ships it without local symbols",
              "Install the kernel's debug package" + build + "."};
    if (images_.open(owner) == nullptr) return explain_missing_file(owner);
    return {"the file is stripped",
            "Install its debug symbols" + build + ", or pass --image-path or --debuginfod."};
  }

  /// Why a file gives no source lines or inlined frames, if that is for lack of the file itself.
  std::optional<notice> explain_missing_lines(const image& owner) {
    if (owner.kind != image_kind::file || !owner.lines.empty() || images_.open(owner) != nullptr)
      return std::nullopt;
    return explain_missing_file(owner);
  }

 private:
  friend detail::image_store& detail::images_of(symbolizer& symbols);

  static std::string build_id_note(const image& owner) {
    return owner.build_id.empty() ? "" : " (build id " + owner.build_id + ")";
  }

  notice explain_missing_file(const image& owner) {
    return {images_.problem(owner), "Point --image-path or --root at the file that was recorded" +
                                        build_id_note(owner) + "."};
  }

  detail::dwarf_index* dwarf_of(const image& owner, detail::binary& code) {
    return dwarf_[owner.id].get([&] {
      detail::elf_file* source = code.dwarf_file();
      return source != nullptr ? std::make_unique<detail::dwarf_index>(*source, code.search())
                               : nullptr;
    });
  }

  detail::image_store images_;
  detail::kernel_symbols kernel_;
  std::map<image_id, detail::lazy<detail::dwarf_index>> dwarf_;
};

inline detail::image_store& detail::images_of(symbolizer& symbols) { return symbols.images_; }

}  // namespace opcore
