#pragma once

#include <map>
#include <opcore/base/byte_cursor.hpp>
#include <string>

namespace opcore::detail {

/// The `.debug_cu_index` of a DWARF package: which part of each section belongs to which unit
/// (DWARF 5, section 7.3.5, and GNU's version 2 for DWARF 4).
class package_index {
 public:
  struct contribution {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };

  /// `section` must outlive the index. Throws `malformed`.
  explicit package_index(bytes section) {
    constexpr std::uint32_t most_columns = 16;
    byte_cursor in{section};
    version_ = in.u32();
    columns_ = in.u32();
    const std::uint32_t units = in.u32();
    const std::uint32_t slots = in.u32();
    if ((version_ != 2 && version_ != 5) || columns_ > most_columns)
      throw malformed{"a bad index of a DWARF package"};
    byte_cursor ids{in.take(slots, 8)};
    byte_cursor rows{in.take(slots, 4)};
    kinds_ = in.take(columns_, 4);
    offsets_ = in.take(units, row_size());
    sizes_ = in.take(units, row_size());
    while (!ids.at_end()) {
      const std::uint64_t id = ids.u64();
      if (const std::uint32_t row = rows.u32(); row != 0 && row <= units)
        rows_.emplace(id, row - 1);
    }
  }

  [[nodiscard]] bool contains(std::uint64_t id) const { return rows_.contains(id); }

  /// A unit's parts of the sections that say what was inlined, by the names that follow `.debug_`.
  [[nodiscard]] std::map<std::string, contribution> contributions_of(std::uint64_t id) const {
    std::map<std::string, contribution> found;
    const auto row = rows_.find(id);
    for (std::size_t column = 0; row != rows_.end() && column < row_size(); column += 4) {
      const std::size_t at = row->second * row_size() + column;
      if (const char* name = section_name(load<std::uint32_t>(&kinds_[column])))
        found[name] = {load<std::uint32_t>(&offsets_[at]), load<std::uint32_t>(&sizes_[at])};
    }
    return found;
  }

 private:
  [[nodiscard]] std::size_t row_size() const { return std::size_t{4} * columns_; }

  [[nodiscard]] const char* section_name(std::uint32_t kind) const {
    switch (kind) {
      case 1: return "info.dwo";
      case 3: return "abbrev.dwo";
      case 6: return "str_offsets.dwo";
      case 8: return version_ == 5 ? "rnglists.dwo" : nullptr;
      default: return nullptr;
    }
  }

  std::uint32_t version_ = 0;
  std::uint32_t columns_ = 0;
  bytes kinds_;
  bytes offsets_;
  bytes sizes_;
  std::map<std::uint64_t, std::uint32_t> rows_;
};

}  // namespace opcore::detail
