#pragma once

#include <opcore/object/kernel/module_layout.hpp>

// What a vmlinux or a module says of itself.
namespace opcore::detail {

/// False for a debug file, which has only the headers of the code.
inline bool has_code(const elf_file& candidate) {
  return std::ranges::any_of(candidate.sections(), [](const elf_file::section& each) {
    return each.is_code() && each.header.sh_type != SHT_NOBITS && each.header.sh_size != 0;
  });
}

inline std::optional<elf_address> address_of_symbol(const elf_file& owner, std::string_view name) {
  if (name.empty()) return std::nullopt;
  const symbol_section entries{owner, owner.find_section(".symtab")};
  // Global symbols come last.
  for (std::size_t i = entries.size(); i-- > 0;)
    if (const Elf64_Sym each = entries[i];
        each.st_shndx != SHN_UNDEF && entries.name_of(each) == name)
      return elf_address{each.st_value};
  return std::nullopt;
}

/// The release that it was built for, as `uname -r` prints it; empty if the file does not say.
inline std::string release_of(const elf_file& owner) {
  constexpr std::string_view lead = "Linux version ";
  std::string text;
  if (owner.is_relocatable()) {
    text = module_info(owner, "vermagic");
  } else if (const auto banner = address_of_symbol(owner, "linux_banner")) {
    text = owner.read(*banner, 128);
    text = text.starts_with(lead) ? text.substr(lead.size()) : "";
  }
  return text.substr(0, text.find(' '));
}

/// Where the linker put `symbol`, which ran at `base`. None if the file cannot be that kernel.
inline std::optional<elf_address> kernel_origin(const elf_file& kernel, const std::string& symbol,
                                                std::uint64_t base) {
  auto found = address_of_symbol(kernel, symbol);
  if (!found && (symbol == "_text" || symbol == "_stext")) {
    // A stripped kernel. On AArch64 `_text` has a section of its own before `.text`.
    for (const elf_file::section& each : kernel.sections())
      if (!found && (each.name == ".text" || (each.name == ".head.text" && symbol == "_text")))
        found = each.start();
    // Older x86-64 kernels have `_stext` a little way in. They move in steps of 2 MiB.
    if (found && symbol == "_stext" && kernel.machine() == architecture::x86_64)
      found = *found + (base - found->value) % (2U << 20U);
  }
  constexpr std::uint64_t page = 4096;
  return found && (base == 0 || (base - found->value) % page == 0) ? found : std::nullopt;
}

}  // namespace opcore::detail
