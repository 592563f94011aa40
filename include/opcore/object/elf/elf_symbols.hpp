#pragma once

#include <deque>
#include <opcore/object/address_range.hpp>
#include <opcore/object/elf/elf_file.hpp>
#include <set>

namespace opcore::detail {

/// One `.symtab` or `.dynsym` section, of either ELF class.
class symbol_section {
 public:
  /// Empty if `table` is null.
  symbol_section(const elf_file& owner, const elf_file::section* table)
      : is_64_bit_{owner.is_64_bit()},
        entries_{owner.read(table)},
        names_{owner.read(table != nullptr ? owner.linked(*table) : nullptr)} {}

  [[nodiscard]] std::size_t size() const {
    return entries_.size() / (is_64_bit_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
  }

  Elf64_Sym operator[](std::size_t i) const {
    if (is_64_bit_) return load<Elf64_Sym>(&entries_[i * sizeof(Elf64_Sym)]);
    const auto narrow = load<Elf32_Sym>(&entries_[i * sizeof(Elf32_Sym)]);
    return {narrow.st_name,  narrow.st_info,  narrow.st_other,
            narrow.st_shndx, narrow.st_value, narrow.st_size};
  }

  /// Valid as long as this object stays where it is.
  [[nodiscard]] const char* name_of(const Elf64_Sym& entry) const {
    return entry.st_name < names_.size() ? &names_[entry.st_name] : "";
  }

 private:
  bool is_64_bit_;
  std::string entries_;
  std::string names_;
};

/// Calls `visit(entry, name)` for each symbol that the file defines, in all of its tables.
template <class Visit>
void for_each_symbol(const elf_file& owner, Visit visit) {
  for (const elf_file::section& each : owner.sections()) {
    if (each.header.sh_type != SHT_SYMTAB && each.header.sh_type != SHT_DYNSYM) continue;
    const symbol_section table{owner, &each};
    for (std::size_t i = 0; i < table.size(); ++i)
      if (const Elf64_Sym entry = table[i]; entry.st_shndx != SHN_UNDEF)
        visit(entry, table.name_of(entry));
  }
}

/// A symbol's name without its `@VERSION`.
inline std::string_view unversioned(std::string_view name) {
  return name.substr(0, name.find('@', 1));
}

/// The code symbols of an image, merged from all of its symbol tables.
class elf_symbols {
 public:
  struct entry : address_range {
    const char* name = "";
    std::uint8_t binding = STB_LOCAL;
    bool is_function = false;
    bool is_indirect = false;
    bool in_full_table = false;  ///< From a table that lists local functions too.
    std::uint32_t group = 0;  ///< Of the symbols at its address, counted from 1; 0 if it is alone.

    [[nodiscard]] bool has_size() const { return start < end; }
  };

  void add(const elf_file& owner) {
    linker_can_fold_ = linker_can_fold_ || is_from_folding_linker(owner);
    for (const elf_file::section& each : owner.sections())
      if (each.header.sh_type == SHT_SYMTAB || each.header.sh_type == SHT_DYNSYM)
        add(owner, tables_.emplace_back(owner, &each), each.header.sh_type == SHT_SYMTAB);
  }

  /// Call once, after the last `add`. Picks the best name for each address.
  void finish() {
    sort_by_start(entries_);
    std::vector<entry> kept;
    elf_address reach{};
    for (const entry& next : entries_) {
      if (kept.empty() || kept.back().start != next.start) {
        // A symbol without a size inside a function is only a label.
        if (next.has_size() || next.start >= reach) kept.push_back(next);
      } else {
        merge(kept.back(), next);
      }
      reach = std::max(reach, next.end);
    }
    entries_ = std::move(kept);
  }

  /// The innermost symbol whose size covers `at`, cut to the part around `at` that no other
  /// symbol has. A gap belongs to nobody.
  [[nodiscard]] std::optional<entry> find_sized(elf_address at) const {
    constexpr int most_nested = 8;
    const auto after = first_after(entries_, at);
    auto candidate = after;
    elf_address free_from{};
    for (int i = 0; i < most_nested && candidate != entries_.begin(); ++i) {
      entry found = *--candidate;
      if (found.contains(at)) {
        found.start = std::max(found.start, free_from);
        if (after != entries_.end()) found.end = std::min(found.end, after->start);
        return found;
      }
      free_from = std::max(free_from, found.end);
    }
    return std::nullopt;
  }

  /// The symbol that starts last at or before `at`, and the gap from its end to the next one.
  [[nodiscard]] std::pair<const entry*, address_range> gap_at(elf_address at) const {
    const auto after = first_after(entries_, at);
    const entry* before = after == entries_.begin() ? nullptr : &after[-1];
    return {before,
            {before != nullptr ? before->end : elf_address{},
             after != entries_.end() ? after->start : elf_address{~std::uint64_t{0}}}};
  }

  [[nodiscard]] const std::vector<entry>& entries() const { return entries_; }

  /// The symbols at an entry's address, its own among them, best first. None if it has one name.
  [[nodiscard]] std::vector<entry> group_of(const entry& best) const {
    if (best.group == 0) return {};
    std::vector<entry> group = groups_[best.group - 1];
    std::ranges::sort(group, {}, rank);
    return group;
  }

  /// The indirect function that a local one is a variant of, by glibc's convention: `memmove` for
  /// `__memmove_avx_unaligned`. Empty if there is none.
  [[nodiscard]] std::string_view indirect_function_of(const entry& variant) const {
    std::string_view name = variant.name;
    if (variant.binding != STB_LOCAL || !name.starts_with("__")) return {};
    for (std::size_t end = 0; (end = name.rfind('_')) > 2;) {
      name = name.substr(0, end);
      for (const std::string_view stem : {name.substr(2), name})
        if (indirect_functions_.contains(stem)) return stem;
    }
    return {};
  }

  /// Whether the linker is one that has identical code folding. GNU ld has not.
  [[nodiscard]] bool linker_can_fold() const { return linker_can_fold_; }

 private:
  static bool is_from_folding_linker(const elf_file& owner) {
    const std::string comment = owner.read(owner.find_section(".comment"));
    return owner.find_section(".note.gnu.gold-version") != nullptr ||
           comment.find("Linker: ") != std::string::npos ||
           comment.find("mold ") != std::string::npos;
  }

  void merge(entry& best, const entry& other) {
    if (best.group == 0 && std::string_view{best.name} != other.name) {
      groups_.push_back({best});
      best.group = static_cast<std::uint32_t>(groups_.size());
    }
    const std::uint32_t group = best.group;
    const elf_address end = std::max(best.end, other.end);
    if (group != 0) groups_[group - 1].push_back(other);
    if (rank(other) < rank(best)) best = other;
    best.group = group;
    best.end = end;
  }

  void add(const elf_file& owner, const symbol_section& table, bool is_full) {
    const bool has_thumb_bit = owner.machine() == architecture::arm;
    for (std::size_t i = 0; i < table.size(); ++i) {
      const Elf64_Sym raw = table[i];
      const unsigned type = ELF64_ST_TYPE(raw.st_info);
      const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
      if ((!is_function && type != STT_NOTYPE) || raw.st_shndx >= owner.sections().size()) continue;
      const elf_file::section& home = owner.sections()[raw.st_shndx];
      const elf_address start{has_thumb_bit ? raw.st_value & ~std::uint64_t{1} : raw.st_value};
      const char* name = table.name_of(raw);
      if (!home.is_code() || !home.contains(start) || (!is_function && is_marker(name)) ||
          *name == '\0')
        continue;
      if (type == STT_GNU_IFUNC) indirect_functions_.insert(unversioned(name));
      entries_.push_back({{start, start + std::min(raw.st_size, home.end() - start)},
                          name,
                          static_cast<std::uint8_t>(ELF64_ST_BIND(raw.st_info)),
                          is_function,
                          type == STT_GNU_IFUNC,
                          is_full});
    }
  }

  /// Arm's `$x` and `$d`, and the assembler's local labels.
  static bool is_marker(std::string_view name) {
    return name.starts_with('$') || name.starts_with(".L");
  }

  /// Of several names for one address, the one that a programmer would have written comes first.
  static std::tuple<bool, bool, bool, std::size_t, bool, std::size_t, std::string_view> rank(
      const entry& of) {
    const std::string_view name = unversioned(of.name);
    const std::size_t underscores = name.starts_with("_Z") ? 0 : name.find_first_not_of('_');
    return {!of.has_size(),
            !of.is_function,
            of.binding == STB_LOCAL,
            underscores,
            of.binding == STB_WEAK,
            name.size(),
            name};
  }

  std::deque<symbol_section> tables_;
  std::vector<entry> entries_;
  std::vector<std::vector<entry>> groups_;
  std::set<std::string_view> indirect_functions_;
  bool linker_can_fold_ = false;
};

}  // namespace opcore::detail
