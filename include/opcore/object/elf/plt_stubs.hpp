#pragma once

#include <opcore/object/elf/elf_symbols.hpp>

namespace opcore::detail {

inline bool is_plt(const elf_file::section* section) {
  return section != nullptr && (section->name.starts_with(".plt") || section->name == ".iplt");
}

/// Names the stubs through which an image calls other images. Linkers lay stubs out differently,
/// so each is named by the relocation of the table slot that it jumps through, not by its position.
class plt_stubs {
 public:
  struct stub : address_range {
    std::string name;
  };

  plt_stubs(const elf_file& owner, const elf_symbols& symbols) {
    for (const elf_file::section& each : owner.sections())
      if (each.header.sh_type == SHT_RELA || each.header.sh_type == SHT_REL)
        read_relocations(owner, each, symbols);
    for (const elf_file::section& each : owner.sections()) {
      if (!is_plt(&each)) continue;
      if (owner.machine() == architecture::aarch64) scan_aarch64(each, owner.read(&each));
      if (owner.machine() == architecture::x86_64 || owner.machine() == architecture::x86)
        scan_x86(owner, each, owner.read(&each));
    }
    sort_by_start(stubs_);
  }

  [[nodiscard]] const stub* find(elf_address at) const { return covering(stubs_, at); }

 private:
  void read_relocations(const elf_file& owner, const elf_file::section& table,
                        const elf_symbols& symbols) {
    const std::string content = owner.read(&table);
    const elf_file::section* linked = owner.linked(table);
    if (linked == nullptr || (table.header.sh_flags & SHF_ALLOC) == 0) return;
    const symbol_section imports{owner, linked};
    const bool has_addend = table.header.sh_type == SHT_RELA;
    const std::size_t entry_size = std::size_t{owner.is_64_bit() ? 8U : 4U} * (has_addend ? 3 : 2);
    for (byte_cursor in{content}; in.remaining() >= entry_size;) {
      const auto word = [&] { return owner.is_64_bit() ? in.u64() : in.u32(); };
      const std::uint64_t slot = word();
      const std::uint64_t info = word();
      const elf_address addend{has_addend ? word() : 0};
      const std::uint64_t imported = info >> (owner.is_64_bit() ? 32U : 8U);
      if (imported != 0 && imported < imports.size()) {
        slots_[slot] = unversioned(imports.name_of(imports[imported]));
      } else if (info == R_X86_64_IRELATIVE || info == R_AARCH64_IRELATIVE) {
        // The slot is filled by a resolver, which has the name of the function that it picks.
        if (const auto resolver = symbols.find_sized(addend))
          slots_[slot] = unversioned(resolver->name);
      }
    }
  }

  /// Every x86 stub has one indirect jump, within 8 or 16 aligned bytes.
  void scan_x86(const elf_file& owner, const elf_file::section& plt, bytes code) {
    const elf_file::section* table = owner.find_section(".got.plt");
    if (table == nullptr) table = owner.find_section(".got");
    std::vector<std::pair<std::size_t, const std::string*>> jumps;
    std::size_t stride = code.size() % 16 == 0 ? 16 : 8;
    for (std::size_t at = 0; at + 6 <= code.size(); ++at) {
      const bool through_ebx = code.substr(at, 2) == "\xff\xa3" && table != nullptr;
      if (code.substr(at, 2) != "\xff\x25" && !through_ebx) continue;
      auto slot = static_cast<std::uint64_t>(load<std::int32_t>(&code[at + 2]));
      if (owner.is_64_bit()) slot += plt.start().value + at + 6;
      if (through_ebx) slot += table->start().value;
      const auto named = slots_.find(slot);
      if (named == slots_.end()) continue;
      if (!jumps.empty() && at - jumps.back().first == 8) stride = 8;
      jumps.emplace_back(at, &named->second);
    }
    for (const auto& [at, name] : jumps) add(plt.start() + at / stride * stride, stride, *name);
  }

  /// `adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...; br x17`, perhaps behind `bti c`.
  void scan_aarch64(const elf_file::section& plt, bytes code) {
    const auto word = [&](std::size_t i) {
      return i < code.size() / 4 ? load<std::uint32_t>(&code[4 * i]) : 0;
    };
    for (std::size_t i = 0; i < code.size() / 4; ++i) {
      if ((word(i) & 0x9f00001fU) != 0x90000010U || (word(i + 1) & 0xffc003ffU) != 0xf9400211U)
        continue;
      const std::uint32_t pages = (word(i) >> 5U & 0x7ffffU) << 2U | (word(i) >> 29U & 3U);
      const auto distance = static_cast<std::int64_t>(std::uint64_t{pages} << 43U) >> 31;
      const std::uint64_t page = ((plt.start().value + 4 * i) & ~std::uint64_t{0xfff}) +
                                 static_cast<std::uint64_t>(distance);
      const auto named = slots_.find(page + std::uint64_t{word(i + 1) >> 10U & 0xfffU} * 8);
      if (named == slots_.end()) continue;
      const std::size_t first = i > 0 && word(i - 1) == 0xd503245fU ? i - 1 : i;
      const std::size_t last = word(i + 3) == 0xd61f0220U ? i + 3 : i + 4;
      add(plt.start() + 4 * first, 4 * (last + 1 - first), named->second);
    }
  }

  void add(elf_address start, std::size_t size, const std::string& target) {
    stubs_.push_back({{start, start + size}, target + "@plt"});
  }

  std::map<std::uint64_t, std::string> slots_;
  std::vector<stub> stubs_;
};

}  // namespace opcore::detail
