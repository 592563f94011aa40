#pragma once

#include <memory>
#include <opcore/base/api.hpp>
#include <opcore/model/symbol_files.hpp>
#include <opcore/object/search_paths.hpp>

namespace opcore {

/// A C++, Rust, D or OCaml symbol as the programmer wrote it. Any other name comes back unchanged.
OPCORE_API std::string demangle(std::string_view name);

/// The usual `SymbolTable` and `LineTable`: names from the recording, then from binaries and debug
/// files that match it. It serves any number of datasets and streams, but call its own
/// members only for the first source.
class symbolizer {
 public:
  /// Throws if `paths` names a symbol list or a vmlinux that cannot be used.
  OPCORE_API explicit symbolizer(const search_paths& paths = {});

  std::optional<symbol> find_symbol(const image& owner, file_offset offset) {
    return files_->find_symbol(owner, offset);
  }
  std::vector<source_location> find_lines(const image& owner, file_offset offset) {
    return files_->find_lines(owner, offset);
  }
  source_location find_line(const image& owner, file_offset offset) {
    return files_->find_line(owner, offset);
  }
  static std::string demangle(std::string_view name) { return opcore::demangle(name); }

  /// Optional, with the catalog of a source that was just opened: starts to load what it is likely
  /// to need, and learns which release's kernel files to look for. `load` does so by itself.
  void prefetch(const catalog& catalog) { files_->prefetch(catalog); }

 private:
  /// Each dataset and each stream gets files of its own. A derived table is asked itself.
  template <std::same_as<symbolizer> Table>
  friend std::shared_ptr<detail::symbol_files> claim_files(Table& table) {
    return std::exchange(table.files_->is_claimed, true) ? table.files_->another() : table.files_;
  }

  std::shared_ptr<detail::symbol_files> files_;
};

/// The `SymbolTable` that knows only the names stored in the recording. It opens no file.
struct recorded_symbols {
  static std::optional<symbol> find_symbol(const image& owner, file_offset offset) {
    const symbol* found = owner.symbol_at(offset);
    return found != nullptr ? std::optional{*found} : std::nullopt;
  }
  static std::string demangle(std::string_view name) { return opcore::demangle(name); }
};

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/symbols/symbolizer_impl.hpp>
#endif
