#pragma once

#include <opcore/symbols/file_symbols.hpp>

namespace opcore {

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
class symbolizer : detail::file_symbols {
 public:
  /// Throws if `paths` names a symbol list or a vmlinux that cannot be used.
  explicit symbolizer(const search_paths& paths = {}) : file_symbols{paths} {}

  using file_symbols::demangle;
  using file_symbols::find_line;
  using file_symbols::find_lines;
  using file_symbols::find_symbol;
  /// Optional, with the catalog of a source that was just opened: starts to load what it is likely
  /// to need, and learns which release's kernel files to look for.
  using file_symbols::prefetch;
};

}  // namespace opcore
