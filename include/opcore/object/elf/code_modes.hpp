#pragma once

#include <opcore/object/elf/elf_symbols.hpp>

namespace opcore::detail {

/// Tells Arm code, Thumb code and constants apart. The `$a`, `$t`, `$x` and `$d` symbols say which
/// is where. In a stripped file only the low bit of each exported function's address does.
class disassembly_modes {
 public:
  enum class mode : std::uint8_t { native, thumb, data };

  void add(const elf_file& owner) {
    const bool has_thumb = owner.machine() == architecture::arm;
    if (!has_thumb && owner.machine() != architecture::aarch64) return;
    if (has_thumb && owner.entry().value != 0) add_function(owner.entry().value);
    for_each_symbol(owner, [&](const Elf64_Sym& entry, std::string_view name) {
      if (owner.code_section_at({entry.st_value}) == nullptr) return;
      const std::string_view marker = name.substr(0, name.find('.'));
      const unsigned type = ELF64_ST_TYPE(entry.st_info);
      if (marker == "$a" || marker == "$x") changes_[{entry.st_value}] = mode::native;
      if (marker == "$t") changes_[{entry.st_value}] = mode::thumb;
      if (marker == "$d") changes_[{entry.st_value}] = mode::data;
      if (has_thumb && (type == STT_FUNC || type == STT_GNU_IFUNC)) add_function(entry.st_value);
    });
  }

  /// The mode at an address, and where it may next change.
  [[nodiscard]] std::pair<mode, elf_address> at(elf_address address) const {
    const auto after = changes_.upper_bound(address);
    return {after == changes_.begin() ? mode::native : std::prev(after)->second,
            after == changes_.end() ? elf_address{~std::uint64_t{0}} : after->first};
  }

 private:
  void add_function(std::uint64_t address) {
    changes_.try_emplace({address & ~std::uint64_t{1}},
                         (address & 1U) != 0 ? mode::thumb : mode::native);
  }

  std::map<elf_address, mode> changes_;
};

}  // namespace opcore::detail
