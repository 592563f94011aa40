#pragma once

#include <opcore/object/elf/code_modes.hpp>
#include <opcore/object/elf/data_names.hpp>
#include <opcore/reports/detail/annotate/disassembly.hpp>
#include <opcore/symbols/file_symbols.hpp>

namespace opcore::detail {

/// Reads a binary's code as runs for a disassembler.
class code_reader {
 public:
  explicit code_reader(binary& code) : elf_{code.elf()} {
    modes_.add(elf_);
    if (code.debug_file() != nullptr) modes_.add(*code.debug_file());
  }

  /// Up to `size` bytes, within one section. None for a machine that opcore does not know.
  [[nodiscard]] std::vector<code_run> read(elf_address start, std::uint64_t size) const {
    std::vector<code_run> runs;
    if (elf_.machine() == architecture::unknown) return runs;
    const elf_file::section* section = elf_.code_section_at(start);
    if (section != nullptr && section->header.sh_type == SHT_NOBITS) return runs;
    if (section != nullptr) size = std::min(size, section->end() - start);
    const std::string content = elf_.read(start, size);
    for (std::size_t done = 0; done < content.size(); done += runs.back().content.size()) {
      const auto [mode, until] = modes_.at(start + done);
      runs.push_back({start + done, set_for(mode), mode == disassembly_modes::mode::data,
                      content.substr(done, std::max<std::size_t>(until - (start + done), 1))});
    }
    return runs;
  }

 private:
  [[nodiscard]] instruction_set set_for(disassembly_modes::mode mode) const {
    switch (elf_.machine()) {
      case architecture::x86_64: return instruction_set::x86_64;
      case architecture::x86: return instruction_set::x86;
      case architecture::aarch64: return instruction_set::aarch64;
      default:
        return mode == disassembly_modes::mode::thumb ? instruction_set::thumb
                                                      : instruction_set::arm;
    }
  }

  const elf_file& elf_;
  disassembly_modes modes_;
};

/// The `ImageCode` of an image whose file a `file_symbols` has verified.
class binary_code : public code_reader {
 public:
  binary_code(file_symbols& symbols, const image& owner, binary& code)
      : code_reader{code}, symbols_{symbols}, owner_{owner}, code_{code} {}

  /// As objdump names it.
  [[nodiscard]] std::string format() const {
    const std::string size = code_.elf().is_64_bit() ? "elf64-" : "elf32-";
    switch (code_.elf().machine()) {
      case architecture::x86_64: return size + "x86-64";
      case architecture::x86: return size + "i386";
      case architecture::aarch64: return size + "littleaarch64";
      case architecture::arm: return size + "littlearm";
      default: return size + "little";
    }
  }

  [[nodiscard]] std::optional<elf_address> address_of(file_offset at) const {
    return code_.elf().to_address(at);
  }

  [[nodiscard]] std::string section_at(elf_address at) const {
    const elf_file::section* section = code_.elf().code_section_at(at);
    return section != nullptr ? section->name : "(none)";
  }

  std::optional<symbol> symbol_at(elf_address at) {
    const auto offset = code_.elf().to_offset(at);
    const bool is_code =
        code_.elf().sections().empty() || code_.elf().code_section_at(at) != nullptr;
    if (offset && is_code) {
      auto found = symbols_.find_symbol(owner_, *offset);
      // A recording names only the kernel functions that were sampled.
      if (!found && owner_.in_kernel()) found = function_finder{code_, owner_.path}.find(*offset);
      if (found) found->address = at - (*offset - found->start);
      return found;
    }
    // A module's code that has no offset, such as what is freed once it has started.
    if (const auto function = is_code ? code_.symbols().find_sized(at) : std::nullopt)
      return symbol{.name = function->name,
                    .size = function->end - function->start,
                    .address = function->start};
    const auto* found = data_names().find(at);
    if (found == nullptr) return std::nullopt;
    return symbol{.name = found->name, .size = found->end - found->start, .address = found->start};
  }

  std::vector<source_location> lines_at(elf_address at) {
    const auto offset = code_.elf().to_offset(at);
    return offset ? symbols_.find_lines(owner_, *offset) : std::vector<source_location>{};
  }

 private:
  const disassembly_data_names& data_names() {
    return *data_names_.get([&] {
      return std::make_unique<disassembly_data_names>(code_.elf(), code_.debug_file(),
                                                      code_.symbols());
    });
  }

  file_symbols& symbols_;
  const image& owner_;
  binary& code_;
  lazy<disassembly_data_names> data_names_;
};

}  // namespace opcore::detail
