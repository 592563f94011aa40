#pragma once

#include <opcore/object/elf/elf_symbols.hpp>

namespace opcore::detail {

/// Names what instructions refer to outside the code: variables, and the slots of the global offset
/// table, through which Rust and `-fno-plt` make their calls. Only 64-bit code has such operands.
class disassembly_data_names {
 public:
  struct entry : address_range {
    std::string name;
  };

  disassembly_data_names(const elf_file& owner, const elf_file* debug_file,
                         const elf_symbols& functions) {
    if (!owner.is_64_bit()) return;
    add_variables(owner);
    if (debug_file != nullptr) add_variables(*debug_file);
    for (const elf_file::section& each : owner.sections())
      if (each.header.sh_type == SHT_RELA && owner.linked(each) != nullptr)
        add_slots(owner, each, functions);
    sort_by_start(entries_);
  }

  [[nodiscard]] const entry* find(elf_address at) const { return covering(entries_, at); }

 private:
  void add_variables(const elf_file& owner) {
    for_each_symbol(owner, [&](const Elf64_Sym& raw, std::string_view name) {
      if (ELF64_ST_TYPE(raw.st_info) == STT_OBJECT && raw.st_size != 0)
        add({raw.st_value}, raw.st_size, std::string{unversioned(name)});
    });
  }

  void add_slots(const elf_file& owner, const elf_file::section& table,
                 const elf_symbols& functions) {
    const std::array offset_tables{owner.find_section(".got"), owner.find_section(".got.plt")};
    const symbol_section imports{owner, owner.linked(table)};
    const std::string content = owner.read(&table);
    for (std::size_t at = 0; at + sizeof(Elf64_Rela) <= content.size(); at += sizeof(Elf64_Rela)) {
      const auto relocation = load<Elf64_Rela>(&content[at]);
      const elf_address slot{relocation.r_offset};
      if (std::ranges::none_of(offset_tables, [&](const elf_file::section* each) {
            return each != nullptr && each->contains(slot);
          }))
        continue;
      const std::uint64_t imported = ELF64_R_SYM(relocation.r_info);
      const elf_address local{static_cast<std::uint64_t>(relocation.r_addend)};
      std::string_view name;
      if (imported != 0 && imported < imports.size()) {
        name = imports.name_of(imports[imported]);
      } else if (relocation.r_info == R_X86_64_RELATIVE) {
        if (const auto found = functions.find_sized(local); found && found->start == local)
          name = found->name;
      }
      if (!name.empty()) add(slot, 8, std::string{unversioned(name)} + "@got");
    }
  }

  void add(elf_address start, std::uint64_t size, std::string name) {
    entries_.push_back({{start, start + size}, std::move(name)});
  }

  std::vector<entry> entries_;
};

}  // namespace opcore::detail
