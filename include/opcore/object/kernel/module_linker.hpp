#pragma once

#include <opcore/object/kernel/module_layout.hpp>

namespace opcore::detail {

/// Makes a copy of a module, or of its debug file, that reads like a linked program: sections and
/// symbols have addresses, DWARF refers to them, and calls lead to their targets.
class module_linker {
 public:
  /// Throws `malformed` for a damaged file.
  static std::unique_ptr<elf_file> link(const elf_file& module, const module_layout& layout) {
    module_linker linker{module, layout};
    linker.place_symbols(layout.end());
    for (std::size_t i = 0; i < module.sections().size(); ++i) linker.link_section(i);
    auto linked = elf_file::in_memory(std::move(linker.image_), module.path(), module.status());
    if (!linked) throw malformed{"is damaged"};
    linked->count_offsets_from({}, layout.extent());
    return linked;
  }

 private:
  module_linker(const elf_file& module, const module_layout& layout)
      : module_{module},
        places_{layout.places_in(module)},
        image_{module.read(file_offset{}, ~std::uint64_t{0})},
        headers_{byte_cursor{image_}.read<Elf64_Ehdr>().e_shoff} {}

  template <class T>
  void store(std::uint64_t at, const T& value) {
    if (at > image_.size() || image_.size() - at < sizeof value) throw malformed{"is damaged"};
    std::memcpy(&image_[at], &value, sizeof value);
  }

  /// What the module takes from the kernel becomes a variable at a made-up address from `free` on,
  /// so that instructions can name it. Each has room for all that is added to its address.
  void place_symbols(std::uint64_t free) {
    const elf_file::section* table = module_.find_section(".symtab");
    if (table == nullptr) return;
    const symbol_section entries{module_, table};
    const std::vector<std::uint64_t> reach = reach_of_symbols(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      Elf64_Sym each = entries[i];
      if (each.st_shndx == SHN_UNDEF && i != 0) {
        const std::uint64_t room = (reach[i] | 15U) + 17;
        each = {each.st_name,
                ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                0,
                SHN_ABS,
                (free | 15U) + 1 + room,
                room};
        free = each.st_value + room;
      } else if (each.st_shndx < places_.size()) {
        each.st_value += places_[each.st_shndx].value_or(0);
      }
      values_.push_back(each.st_value);
      store(table->header.sh_offset + i * sizeof each, each);
    }
  }

  /// How far from each symbol the code refers, in either direction.
  [[nodiscard]] std::vector<std::uint64_t> reach_of_symbols(std::size_t count) const {
    constexpr std::uint64_t farthest = 1U << 20U;
    std::vector<std::uint64_t> reach(count);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (!module_.sections()[i].is_code()) continue;
      for_each_relocation(module_, i, [&](const Elf64_Rela& each) {
        const auto addend = static_cast<std::uint64_t>(each.r_addend);
        if (const std::size_t symbol = ELF64_R_SYM(each.r_info); symbol < count)
          reach[symbol] = std::max(reach[symbol], std::min({addend, -addend, farthest}));
      });
    }
    return reach;
  }

  void link_section(std::size_t index) {
    const elf_file::section& section = module_.sections()[index];
    Elf64_Shdr header = section.header;
    header.sh_addr = places_[index].value_or(0);
    if (!places_[index]) header.sh_flags &= ~std::uint64_t{SHF_ALLOC | SHF_EXECINSTR};
    const bool is_dwarf = section.name.starts_with(".debug_");
    if (is_dwarf && (header.sh_flags & SHF_COMPRESSED) != 0) {
      const std::string plain = module_.read(&section);
      header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
      header.sh_offset = image_.size();
      header.sh_size = plain.size();
      image_ += plain;
    }
    store(headers_ + index * sizeof header, header);
    if (header.sh_type == SHT_NOBITS || (!is_dwarf && !section.is_code())) return;
    for_each_relocation(module_, index, [&](const Elf64_Rela& each) {
      if (ELF64_R_SYM(each.r_info) >= values_.size() || each.r_offset >= header.sh_size)
        throw malformed{"is damaged"};
      const std::uint64_t at = header.sh_offset + each.r_offset;
      const std::uint64_t target =
          values_[ELF64_R_SYM(each.r_info)] + static_cast<std::uint64_t>(each.r_addend);
      if (is_dwarf) return put_address(ELF64_R_TYPE(each.r_info), at, target);
      put_distance(ELF64_R_TYPE(each.r_info), at, target - (header.sh_addr + each.r_offset));
    });
  }

  /// The two machines' relocations have different numbers, so one switch serves both.
  void put_address(std::uint64_t type, std::uint64_t at, std::uint64_t address) {
    switch (type) {
      case R_X86_64_64:
      case R_AARCH64_ABS64: return store(at, address);
      case R_X86_64_32:
      case R_AARCH64_ABS32: return store(at, static_cast<std::uint32_t>(address));
      default: return;
    }
  }

  /// Absolute addresses in code stay 0, as in the file: only the loader knew them.
  void put_distance(std::uint64_t type, std::uint64_t at, std::uint64_t distance) {
    const auto put_field = [&](std::uint64_t value, unsigned first_bit, unsigned bits) {
      const std::uint32_t mask = ((1U << bits) - 1) << first_bit;
      const std::uint32_t word = byte_cursor{image_}.seek(at).u32();
      store(at, (word & ~mask) | (static_cast<std::uint32_t>(value << first_bit) & mask));
    };
    switch (type) {
      case R_X86_64_PC32:
      case R_X86_64_PLT32: return store(at, static_cast<std::uint32_t>(distance));
      case R_AARCH64_CALL26:
      case R_AARCH64_JUMP26: return put_field(distance / 4, 0, 26);
      case R_AARCH64_CONDBR19: return put_field(distance / 4, 5, 19);
      case R_AARCH64_TSTBR14: return put_field(distance / 4, 5, 14);
      case R_AARCH64_ADR_PREL_LO21:
        put_field(distance, 29, 2);
        return put_field(distance / 4, 5, 19);
      default: return;
    }
  }

  const elf_file& module_;
  std::vector<std::optional<std::uint64_t>> places_;
  std::string image_;
  std::uint64_t headers_;
  std::vector<std::uint64_t> values_;
};

}  // namespace opcore::detail
