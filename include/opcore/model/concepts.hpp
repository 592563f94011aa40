#pragma once

#include <concepts>
#include <opcore/model/catalog.hpp>
#include <optional>
#include <span>
#include <vector>

namespace opcore {

/// A stream of samples, read once. `next_batch()` is empty only at the end, and stays valid until
/// the next call. `catalog()` is always the same object, and holds all that the batches refer to.
template <class Source>
concept SampleSource = requires(Source& source) {
  { source.catalog() } -> std::convertible_to<const catalog&>;
  { source.next_batch() } -> std::convertible_to<std::span<const sample>>;
};

/// Names the function at an offset of an image, or gives nothing. It is asked once for each
/// distinct frame. If it also has `demangle(name)`, reports show what that returns.
template <class Table>
concept SymbolTable = requires(Table& table, const image& owner, file_offset offset) {
  { table.find_symbol(owner, offset) } -> std::convertible_to<std::optional<symbol>>;
};

/// Gives the source code behind an offset: the innermost inlined function first, and the function
/// that holds the instruction last. Each later entry's line is that of the call. Empty if unknown.
/// If it also has `find_line`, which gives just the first entry, that is asked where it will do.
template <class Table>
concept LineTable = requires(Table& table, const image& owner, file_offset offset) {
  { table.find_lines(owner, offset) } -> std::convertible_to<std::vector<source_location>>;
};

}  // namespace opcore
