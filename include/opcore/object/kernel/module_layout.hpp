#pragma once

#include <opcore/object/elf/elf_symbols.hpp>

namespace opcore::detail {

/// A value of a module's `.modinfo`; empty if it has none.
inline std::string module_info(const elf_file& module, const std::string& key) {
  const std::string content = module.read(module.find_section(".modinfo"));
  for (byte_cursor in{content}; !in.at_end();)
    if (const std::string_view entry = in.c_string(); entry.starts_with(key + "="))
      return std::string{entry.substr(key.size() + 1)};
  return {};
}

/// Visits the relocations that apply to the section with that index.
template <class Visit>
void for_each_relocation(const elf_file& module, std::size_t section, Visit visit) {
  for (const elf_file::section& table : module.sections()) {
    if (table.header.sh_type != SHT_RELA || table.header.sh_info != section) continue;
    const std::string content = module.read(&table);
    for (byte_cursor in{content}; in.remaining() >= sizeof(Elf64_Rela);)
      visit(in.read<Elf64_Rela>());
  }
}

/// Gives the sections of a module addresses. The kernel's loader puts the code that it keeps at the
/// load address, in the order of the section headers, and here such code lies as far from 0. All
/// else goes beyond `extent`, where no sample can be taken for it.
class module_layout {
 public:
  /// The offsets at which a recording has functions.
  using anchors = std::map<std::string_view, std::uint64_t>;

  /// Throws `malformed` if the file contradicts `known`.
  module_layout(const elf_file& module, const anchors& known) {
    const std::vector<key> keys = keys_of(module);
    const auto hints = hints_from(module, known);
    const bool can_unload = module_info(module, "vermagic").find("mod_unload") != std::string::npos;
    const bool is_aarch64 = module.machine() == architecture::aarch64;
    bool is_certain = true;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const elf_file::section& each = module.sections()[i];
      if (each.name.starts_with(".init") || (each.name.starts_with(".exit") && !can_unload))
        continue;
      // The loader gives these sizes that depend on its version and on the processor.
      if (is_aarch64 && (each.name == ".plt" || each.name == ".text.ftrace_trampoline")) {
        is_certain = false;
        continue;
      }
      if (!is_loaded(each) || !each.is_code()) continue;
      std::uint64_t place = aligned(end_, each.header.sh_addralign);
      if (is_aarch64 && place % erratum_alignment(module, i) != 0) is_certain = false;
      if (const auto found = hints.find(i); found != hints.end()) {
        place = agreed_place(found->second, place, is_certain);
        is_certain = true;
      }
      if (is_certain) put(keys[i], place, each);
    }
    extent_ = end_;
    end_ = aligned(end_ + 1, 4096);
    for (std::size_t i = 0; i < keys.size(); ++i)
      if (const auto& each = module.sections()[i]; is_loaded(each) && !places_.contains(keys[i]))
        put(keys[i], aligned(end_, each.header.sh_addralign), each);
  }

  /// The address of each section of the module or its debug file; none for those never loaded.
  [[nodiscard]] std::vector<std::optional<std::uint64_t>> places_in(const elf_file& module) const {
    std::vector<std::optional<std::uint64_t>> found;
    for (const key& each : keys_of(module)) {
      const auto known = places_.find(each);
      found.push_back(known != places_.end() ? std::optional{known->second} : std::nullopt);
    }
    return found;
  }

  /// Below this, an address is an offset from the load address.
  [[nodiscard]] std::uint64_t extent() const { return extent_; }
  /// The first address that no section has.
  [[nodiscard]] std::uint64_t end() const { return end_; }

 private:
  /// A name, and how many earlier sections have it. Stripping changes a section's index.
  using key = std::pair<std::string, std::size_t>;
  /// Where one function says that its section starts. A recorded name may cover only its tail.
  struct hint {
    std::uint64_t place;
    std::uint64_t slack;
  };

  static std::vector<key> keys_of(const elf_file& module) {
    std::map<std::string_view, std::size_t> seen;
    std::vector<key> keys;
    for (const elf_file::section& each : module.sections())
      keys.emplace_back(each.name, seen[each.name]++);
    return keys;
  }

  static bool is_loaded(const elf_file::section& of) {
    return (of.header.sh_flags & SHF_ALLOC) != 0;
  }

  static std::uint64_t aligned(std::uint64_t at, std::uint64_t alignment) {
    return alignment > 1 ? at + (-at & (alignment - 1)) : at;
  }

  /// On a Cortex-A53, and only there, the loader aligns a section so that no ADRP instruction can
  /// fall in the last 8 bytes of a page (erratum 843419).
  static std::uint64_t erratum_alignment(const elf_file& module, std::size_t section) {
    std::uint64_t most = 1;
    for_each_relocation(module, section, [&](const Elf64_Rela& each) {
      const auto type = ELF64_R_TYPE(each.r_info);
      const int clear_bit = std::countr_one(each.r_offset | 7U);
      if ((type == R_AARCH64_ADR_PREL_PG_HI21 || type == R_AARCH64_ADR_PREL_PG_HI21_NC) &&
          clear_bit < 12)
        most = std::max(most, std::uint64_t{2} << static_cast<unsigned>(clear_bit));
    });
    return most;
  }

  /// By section. A name that two static functions share tells nothing.
  static std::map<std::size_t, std::vector<hint>> hints_from(const elf_file& module,
                                                             const anchors& known) {
    std::map<std::size_t, std::vector<hint>> hints;
    if (known.empty()) return hints;
    const symbol_section symbols{module, module.find_section(".symtab")};
    std::map<std::string_view, std::vector<Elf64_Sym>> by_name;
    for (std::size_t i = 0; i < symbols.size(); ++i)
      if (known.contains(symbols.name_of(symbols[i])))
        by_name[symbols.name_of(symbols[i])].push_back(symbols[i]);
    for (const auto& [name, all] : by_name)
      if (all.size() == 1 && ELF64_ST_TYPE(all[0].st_info) == STT_FUNC)
        hints[all[0].st_shndx].push_back(
            {known.at(name) - all[0].st_value, std::max<std::uint64_t>(all[0].st_size, 1) - 1});
    return hints;
  }

  static std::uint64_t agreed_place(const std::vector<hint>& hints, std::uint64_t earliest,
                                    bool is_certain) {
    const std::uint64_t place =
        is_certain ? earliest : std::ranges::min(hints, {}, &hint::place).place;
    for (const hint& each : hints)
      if (place < earliest || each.place - place > each.slack)
        throw malformed{"does not have its functions where the recording has them"};
    return place;
  }

  void put(const key& name, std::uint64_t place, const elf_file::section& section) {
    places_[name] = place;
    end_ = place + section.header.sh_size;
  }

  std::map<key, std::uint64_t> places_;
  std::uint64_t extent_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace opcore::detail
