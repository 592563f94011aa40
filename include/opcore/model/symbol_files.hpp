#pragma once

#include <memory>
#include <opcore/model/concepts.hpp>

namespace opcore::detail {

/// A symbol table that reads binaries, as seen by code that knows nothing of ELF.
class symbol_files {
 public:
  virtual ~symbol_files() = default;
  /// An empty one that searches the same places. What one knows is by the ids of one catalog.
  [[nodiscard]] virtual std::shared_ptr<symbol_files> another() const = 0;

  virtual std::optional<symbol> find_symbol(const image& owner, file_offset offset) = 0;
  virtual std::vector<source_location> find_lines(const image& owner, file_offset offset) = 0;
  virtual source_location find_line(const image& owner, file_offset offset) = 0;
  /// Machine code; empty if the file is not at hand.
  virtual std::string read_code(const image& owner, file_offset start, std::uint64_t size) = 0;
  /// Where the linker put an offset, if the file is at hand.
  virtual std::optional<elf_address> address_of(const image& owner, file_offset offset) = 0;

  /// Starts to load what a source that was just opened is likely to need.
  virtual void prefetch(const catalog& catalog) = 0;
  /// Opens the debug information of these images, on all cores.
  virtual void prefetch_lines(std::span<const image* const> owners) = 0;

  /// Why some code of an image has no name, and what would give it one.
  virtual notice explain_missing_names(const image& owner) = 0;
  /// Why a file gives no source lines or inlined frames, if that is for lack of the file itself.
  virtual std::optional<notice> explain_missing_lines(const image& owner) = 0;
  /// Warnings if names or lines so far came from files that the recording cannot vouch for, or
  /// from only a part of the debug information.
  [[nodiscard]] virtual std::vector<notice> doubts() const = 0;

  bool is_claimed = false;  ///< By a dataset or a stream.
};

}  // namespace opcore::detail
