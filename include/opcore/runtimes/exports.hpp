#pragma once

#include <opcore/object/elf/elf_symbols.hpp>
#include <opcore/unwind/aarch64.hpp>
#include <opcore/unwind/x86_64.hpp>

namespace opcore::detail {

/// Runtimes are read only in processes of this machine's own architecture.
using host_machine =
    std::conditional_t<host_architecture == architecture::aarch64, aarch64, x86_64>;

/// The dynamic symbols of a file, by which a runtime is known even when it is stripped.
class exports {
 public:
  explicit exports(const elf_file& owner)
      : owner_{owner}, table_{owner, owner.find_section(".dynsym")} {}

  [[nodiscard]] const elf_file& file() const { return owner_; }

  /// Nothing unless the file itself defines it.
  [[nodiscard]] std::optional<address_range> find(const char* name) const {
    for (std::size_t i = 0; i < table_.size(); ++i)
      if (const Elf64_Sym entry = table_[i];
          entry.st_shndx != SHN_UNDEF && std::strcmp(table_.name_of(entry), name) == 0)
        return address_range{{entry.st_value}, {entry.st_value + entry.st_size}};
    return std::nullopt;
  }

 private:
  const elf_file& owner_;
  symbol_section table_;
};

/// What to add to a file's addresses in a process that has mapped its code at `start`.
inline std::optional<std::uint64_t> load_bias(std::span<const GElf_Phdr> segments,
                                              runtime_address start, std::uint64_t length,
                                              file_offset offset) {
  for (const GElf_Phdr& each : segments)
    if (each.p_type == PT_LOAD && (each.p_flags & PF_X) != 0 &&
        each.p_offset < offset.value + length && offset.value < each.p_offset + each.p_filesz)
      return start.value - offset.value + each.p_offset - each.p_vaddr;
  return std::nullopt;
}

}  // namespace opcore::detail
