#pragma once

#include <fmt/format.h>

#include <opcore/model/symbol.hpp>
#include <opcore/object/binary.hpp>
#include <opcore/symbols/aliases.hpp>

namespace opcore::detail {

/// Finds the function at an offset of a binary, from the best evidence that the binary has.
class function_finder {
 public:
  function_finder(binary& code, std::string_view image_path)
      : code_{code}, image_name_{base_name(image_path)} {}

  std::optional<symbol> find(file_offset offset) {
    const auto at = code_.elf().to_address(offset);
    if (!at) return std::nullopt;
    auto found = identify(*at);
    if (found) found->start = offset - (*at - found->address);
    return found;
  }

 private:
  static symbol make(std::string_view name, address_range range, bool placeholder = false) {
    return {.name = std::string{name},
            .size = range.end - range.start,
            .address = range.start,
            .placeholder = placeholder};
  }

  symbol make(const elf_symbols::entry& named, address_range range) {
    symbol made = make(unversioned(named.name), range);
    add_other_names(made, named, code_.symbols());
    return made;
  }

  std::optional<symbol> identify(elf_address at) {
    const elf_file::section* section = code_.elf().code_section_at(at);
    if (is_plt(section)) {
      if (const auto* stub = code_.stubs().find(at)) return make(stub->name, *stub);
      return make(section->name, {at, at + 1});
    }
    if (const auto sized = code_.symbols().find_sized(at)) return make(*sized, *sized);
    if (const go_table* go = code_.go())
      if (const auto function = go->find(at)) return make(function->name, *function);

    auto [before, gap] = code_.symbols().gap_at(at);
    const bool is_open_ended = before != nullptr && !before->has_size();
    const cfi_table& unwind = code_.eh_frame();
    if (const auto* function = unwind.find(at)) {
      const address_range range{std::max(gap.start, function->start),
                                std::min(gap.end, function->end)};
      if (is_open_ended && before->start >= function->start) return make(*before, range);
      if (const auto* entry = entry_that_jumps_to(function->start)) return make(*entry, range);
      return make(fmt::format("{}+{:#x}", image_name_, function->start.value), range, true);
    }
    // Assembly often has neither sizes nor unwind rules. Its symbol reaches to the next function,
    // which only a table that lists them all can tell.
    if (!is_open_ended || !before->in_full_table || section == nullptr ||
        !section->contains(before->start))
      return std::nullopt;
    const auto next = first_after(unwind.entries(), before->start);
    if (unwind.find(before->start) != nullptr) return std::nullopt;
    if (next != unwind.entries().end()) gap.end = std::min(gap.end, next->start);
    gap.end = std::min(gap.end, section->end());
    return gap.contains(at) ? std::optional{make(*before, gap)} : std::nullopt;
  }

  /// The vDSO's exported functions are often one jump to a body that has no symbol.
  const elf_symbols::entry* entry_that_jumps_to(elf_address body) {
    if (image_name_ != "[vdso]" || code_.elf().machine() != architecture::x86_64) return nullptr;
    for (const elf_symbols::entry& each : code_.symbols().entries()) {
      const std::string text = code_.elf().read(each.start, each.end - each.start);
      if (text.size() < 5 || text.size() > 16 || text[text.size() - 5] != '\xe9') continue;
      if (each.end + static_cast<std::uint64_t>(load<std::int32_t>(&text[text.size() - 4])) == body)
        return &each;
    }
    return nullptr;
  }

  binary& code_;
  std::string_view image_name_;
};

}  // namespace opcore::detail
