#pragma once

#include <functional>
#include <opcore/model/symbol_files.hpp>

namespace opcore::detail {

/// Refers to any `SymbolTable`, so that what is built on it need not be a template.
struct any_symbol_table {
  template <SymbolTable Table>
  static any_symbol_table of(Table& table) {
    any_symbol_table any{
        [&table](const image& owner, file_offset at) { return table.find_symbol(owner, at); }};
    if constexpr (LineTable<Table>)
      any.find_lines = [&table](auto& owner, auto at) { return table.find_lines(owner, at); };
    if constexpr (requires(const image& owner) { table.find_line(owner, file_offset{}); })
      any.find_line = [&table](auto& owner, auto at) { return table.find_line(owner, at); };
    if constexpr (requires { table.demangle(std::string_view{}); })
      any.demangle = [&table](std::string_view name) { return std::string{table.demangle(name)}; };
    return any;
  }

  /// For a `symbolizer`.
  template <SymbolTable Table>
  requires requires(Table& table) { claim_files(table); }
  static any_symbol_table of(Table& table) {
    const std::shared_ptr<symbol_files> claimed = claim_files(table);
    any_symbol_table any = of(*claimed);
    any.demangle = Table::demangle;
    any.files = claimed;
    return any;
  }

  /// With `instead`, if that is set, in place of the table's own `demangle`.
  any_symbol_table demangling(const std::function<std::string(std::string_view)>& instead) && {
    if (instead) demangle = instead;
    return std::move(*this);
  }

  std::function<std::optional<symbol>(const image&, file_offset)> find_symbol;
  std::function<std::vector<source_location>(const image&, file_offset)> find_lines{};  // Optional.
  std::function<source_location(const image&, file_offset)> find_line{};                // Optional.
  std::function<std::string(std::string_view)> demangle = [](auto name) {
    return std::string{name};
  };
  std::shared_ptr<symbol_files> files{};  ///< Set for a `symbolizer`.
};

}  // namespace opcore::detail
