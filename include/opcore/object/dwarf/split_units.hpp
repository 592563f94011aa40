#pragma once

#include <opcore/object/binary.hpp>
#include <opcore/object/dwarf/file.hpp>
#include <opcore/object/dwarf/package_index.hpp>
#include <opcore/object/dwarf/ranges.hpp>

namespace opcore::detail {

/// The id that connects a skeleton unit to its split unit; nothing for any other unit.
inline std::optional<std::uint64_t> split_id_of(Dwarf_CU* unit) {
  std::uint8_t type = 0;
  std::uint64_t id = 0;
  dwarf_cu_info(unit, nullptr, &type, nullptr, nullptr, &id, nullptr, nullptr);
  // Before DWARF 5, libdw takes a skeleton that has children for a split unit.
  if (type != DW_UT_skeleton && type != DW_UT_split_compile) return std::nullopt;
  return id;
}

/// The root of a unit's entries. That of a split unit is in a `.dwo` file, which libdw opens when
/// asked for it; nothing if that is missing.
inline std::optional<Dwarf_Die> tree_of(Dwarf_Die root) {
  if (!split_id_of(root.cu)) return root;
  Dwarf_Die split{};
  dwarf_cu_info(root.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  return split.addr != nullptr ? std::optional{split} : std::nullopt;
}

/// The `.dwp` file that has a split unit for one of a binary's skeletons; null if there is none.
inline std::unique_ptr<elf_file> find_dwarf_package(binary& code) {
  elf_file* skeletons = code.dwarf_file();
  if (skeletons == nullptr) return nullptr;
  const auto accept = [&](const elf_file& candidate) {
    const std::string section = candidate.read(candidate.find_debug_section("cu_index"));
    try {
      const package_index index{section};
      const dwarf_file dwarf{*skeletons};
      for (Dwarf_CU* unit = nullptr;
           dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, nullptr, nullptr) == 0;)
        if (const auto id = split_id_of(unit); id && index.contains(*id)) return true;
      return false;
    } catch (const malformed&) {
      return false;
    }
  };
  return code.search().find_package(*skeletons, code.elf().path(), code.recorded_path(), accept);
}

/// The tree of a unit's debug entries.
struct unit_entries {
  Dwarf_Die root{};
  const packaged_unit* packaged = nullptr;  ///< Set if it is in a DWARF package.
};

/// Finds the entries that `-gsplit-dwarf` has moved out of a binary, in `.dwo` files or a package.
class split_units {
 public:
  /// `skeletons` is the DWARF of `code`. If that is null, no package is looked for.
  split_units(binary* code, const dwarf_file& skeletons) : code_{code}, skeletons_{skeletons} {}

  /// The unit's own entries if it is not split, or if the rest cannot be found.
  unit_entries entries_of(Dwarf_Die root) {
    const auto id = split_id_of(root.cu);
    if (!id) return {root};
    if (const auto found = from_package(root, *id)) return *found;
    if (const auto split = tree_of(root)) return {*split};
    were_missed_ = true;
    return {root};
  }

  [[nodiscard]] bool were_missed() const { return were_missed_; }

 private:
  struct package {
    explicit package(std::unique_ptr<elf_file> opened) : source{std::move(opened)} {}

    std::unique_ptr<elf_file> source;
    dwarf_file whole{*source};
    package_index index{whole.section("cu_index")};
  };

  static bytes from_offset(bytes section, std::optional<std::uint64_t> offset) {
    return byte_cursor{section}.seek(offset.value_or(0)).rest();
  }

  /// libdw is shown the unit's parts of the package as if they were a `.dwo` file.
  std::optional<unit_entries> from_package(Dwarf_Die skeleton, std::uint64_t id) try {
    package* found = package_.get([&] {
      auto opened = code_ != nullptr ? find_dwarf_package(*code_) : nullptr;
      return opened ? std::make_unique<package>(std::move(opened)) : nullptr;
    });
    if (found == nullptr || !found->index.contains(id)) return std::nullopt;
    std::map<std::string, bytes> parts{{"str.dwo", found->whole.section("str.dwo")}};
    for (const auto& [name, part] : found->index.contributions_of(id))
      parts[name] = byte_cursor{found->whole.section(name)}.seek(part.offset).take(part.size);

    const dwarf_file& view = views_.emplace_back(*found->source, parts);
    Dwarf_CU* unit = nullptr;
    Dwarf_Die root;
    if (dwarf_get_units(view.get(), nullptr, &unit, nullptr, nullptr, &root, nullptr) != 0 ||
        split_id_of(unit) != id)
      return std::nullopt;
    units_.push_back({parts["info.dwo"], tables_of(skeleton, parts["rnglists.dwo"])});
    return unit_entries{root, &units_.back()};
  } catch (const malformed&) {
    return std::nullopt;
  }

  [[nodiscard]] split_addresses tables_of(Dwarf_Die skeleton, bytes own_lists) const {
    Dwarf_Half version = 0;
    std::uint8_t address_size = 0;
    std::uint8_t offset_size = 0;
    dwarf_cu_info(skeleton.cu, &version, nullptr, nullptr, nullptr, nullptr, &address_size,
                  &offset_size);
    Dwarf_Attribute lowest;
    Dwarf_Addr base = 0;
    dwarf_formaddr(dwarf_attr(&skeleton, DW_AT_low_pc, &lowest), &base);
    const bool is_standard = version >= 5;
    return {
        version,
        address_size,
        offset_size,
        {base},
        from_offset(skeletons_.section("addr"),
                    entry_number(skeleton, is_standard ? DW_AT_addr_base : DW_AT_GNU_addr_base)),
        is_standard ? own_lists
                    : from_offset(skeletons_.section("ranges"),
                                  entry_number(skeleton, DW_AT_GNU_ranges_base))};
  }

  binary* code_;
  const dwarf_file& skeletons_;
  lazy<package> package_;
  std::deque<dwarf_file> views_;
  std::deque<packaged_unit> units_;
  bool were_missed_ = false;
};

}  // namespace opcore::detail
