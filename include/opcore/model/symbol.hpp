#pragma once

#include <cstdint>
#include <opcore/base/address.hpp>
#include <string>
#include <vector>

namespace opcore {

/// A function: a name for a range of an image.
struct symbol {
  std::string name{};  ///< As the image spells it, so possibly mangled.
  file_offset start{};
  std::uint64_t size = 0;
  elf_address address{};               ///< Where the linker put `start`; 0 if that is not known.
  bool placeholder = false;            ///< The range is a real function, but its name is made up.
  std::vector<std::string> aliases{};  ///< Its other names, by which filters find it too.
  /// If several functions with equal code were folded into this one, a name for each.
  std::vector<std::string> folded{};

  [[nodiscard]] bool contains(file_offset at) const { return at >= start && at - start < size; }
  friend bool operator==(const symbol&, const symbol&) = default;
};

/// One level of the source code behind an instruction.
struct source_location {
  std::string function{};  ///< The inlined function; empty for the one that holds the instruction.
  std::string file{};
  std::uint32_t line = 0;           ///< 0 if it is not known.
  std::uint32_t function_line = 0;  ///< Where the function is declared in `file`; may be 0.
  /// Tells apart inlined functions that have one name; it is not shown. Empty if the name suffices.
  std::string declaration{};

  friend bool operator==(const source_location&, const source_location&) = default;
};

}  // namespace opcore
