#pragma once

#include <cstdint>
#include <map>
#include <opcore/base/ids.hpp>
#include <opcore/base/lookup.hpp>
#include <opcore/model/symbol.hpp>
#include <optional>
#include <string>
#include <vector>

namespace opcore {

/// The numbers are stored in recordings.
enum class image_kind : std::uint8_t {
  unknown = 0,    ///< No mapping covered the address.
  truncated = 1,  ///< Not code: holds the frames that mark a cut stack.
  file = 2,
  kernel = 3,
  module = 4,
  vdso = 5,
  anonymous = 6,  ///< One process's generated code. Offsets are its run-time addresses.
  jit = 7,        ///< Generated code with load times. Each load has offsets of its own.
  source = 8,     ///< A source file of Python, Java or JavaScript. It has its own names and lines.
};

/// An executable, a library, the kernel, or anything else that holds sampled code.
struct image {
  image_kind kind = image_kind::file;
  std::string path{};          ///< As the process saw it, or the source's name for it.
  std::string build_id{};      ///< In hexadecimal; may be empty.
  std::string content_hash{};  ///< Identifies a file that has no build id.
  std::uint64_t base = 0;      ///< Kernel and modules: the run-time address of offset 0.
  std::string base_symbol{};   ///< Kernel: the symbol at `base`.
  std::int32_t pid = 0;        ///< Generated code: its process.
  std::uint64_t created = 0;   ///< Generated code: tells apart processes that share a pid.
  std::string problem{};       ///< Why the source could not identify or name it.

  std::string found_at{};  ///< Where the source found its file on this machine. It is not stored.

  image_id id{};                            ///< Set by the catalog.
  std::map<file_offset, symbol> symbols{};  ///< Names that the recording itself holds.
  /// The source behind sampled instructions, innermost first, if the profile itself holds it.
  std::map<file_offset, std::vector<source_location>> lines{};

  /// The full path, or `[kernel]`, `[MODULE]`, `[anon]`, `[vdso]` or `[unknown]`.
  [[nodiscard]] std::string label() const {
    if (kind == image_kind::anonymous || kind == image_kind::jit) return "[anon]";
    if (kind == image_kind::kernel) return "[kernel]";
    if (kind == image_kind::module && path.starts_with('/')) return "[" + path.substr(1) + "]";
    return kind == image_kind::vdso ? "[vdso]" : path;
  }

  [[nodiscard]] bool in_kernel() const {
    return kind == image_kind::kernel || kind == image_kind::module;
  }

  /// The recorded symbol that covers `offset`, if any.
  [[nodiscard]] const symbol* symbol_at(file_offset offset) const {
    const auto* last = last_up_to(symbols, offset);
    return last != nullptr && last->second.contains(offset) ? &last->second : nullptr;
  }
};

namespace detail {
inline bool is_generated_code(const image& of) {
  return of.kind == image_kind::anonymous || of.kind == image_kind::jit ||
         (of.kind == image_kind::source && of.pid != 0);
}

/// The run-time address of a place in generated code. An interpreted line has none.
inline std::optional<elf_address> generated_address(const image& owner, file_offset at) {
  if (owner.kind == image_kind::anonymous) return elf_address{at.value};
  const symbol* function = owner.symbol_at(at);
  if (function == nullptr || function->address.value == 0) return std::nullopt;
  return function->address + (at - function->start);
}
}  // namespace detail
}  // namespace opcore
