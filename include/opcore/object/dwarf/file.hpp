#pragma once

#include <elfutils/libdw.h>

#include <opcore/base/threads.hpp>
#include <opcore/object/elf/elf_file.hpp>

namespace opcore::detail {

/// A libdw handle on one file. Only one thread at a time may use it.
class dwarf_file {
 public:
  explicit dwarf_file(elf_file& owner)
      : owner_{owner}, elf_{owner.handle(ELF_C_READ_MMAP_PRIVATE)} {
    if (!elf_ || owner.changed()) return;
    std::vector<const elf_file::section*> packed;
    for (const elf_file::section& each : owner.sections())
      if (each.name.starts_with(".debug_") && (each.header.sh_flags & SHF_COMPRESSED) != 0)
        packed.push_back(&each);
    plain_.resize(packed.size());
    in_parallel(packed.size(), [&](std::size_t i) {
      if (is_needed(*packed[i])) plain_[i] = owner.read(packed[i]);
    });
    for (std::size_t i = 0; i < packed.size(); ++i) replace(*packed[i], plain_[i]);
    dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  }

  /// Shows libdw `parts`, by the names that follow `.debug_`, in place of all the debug sections of
  /// `owner`. They must outlive the handle.
  dwarf_file(elf_file& owner, const std::map<std::string, bytes>& parts)
      : owner_{owner}, elf_{owner.handle(ELF_C_READ_MMAP_PRIVATE)} {
    constexpr std::string_view prefix = ".debug_";
    if (!elf_ || owner.changed()) return;
    for (const elf_file::section& each : owner.sections()) {
      if (!each.name.starts_with(prefix)) continue;
      if (const auto part = parts.find(each.name.substr(prefix.size())); part != parts.end()) {
        replace(each, part->second);
      } else {
        hide(each);
      }
    }
    dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  }

  [[nodiscard]] const elf_file& owner() const { return owner_; }
  /// Null if the file has no DWARF that can be read.
  [[nodiscard]] Dwarf* get() const { return dwarf_.get(); }

  /// `.debug_NAME` as libdw sees it.
  [[nodiscard]] bytes section(const std::string& name) const {
    const elf_file::section* found = owner_.find_debug_section(name);
    const Elf_Data* data = found != nullptr ? elf_getdata(handle_of(*found), nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr) return {};
    return {static_cast<const char*>(data->d_buf), data->d_size};
  }

 private:
  [[nodiscard]] Elf_Scn* handle_of(const elf_file::section& of) const {
    return elf_getscn(elf_.get(), static_cast<std::size_t>(&of - owner_.sections().data()));
  }

  /// libdw would inflate every section, also the large ones that only debuggers need.
  static bool is_needed(const elf_file::section& packed) {
    return !packed.name.starts_with(".debug_loc") && !packed.name.starts_with(".debug_mac") &&
           packed.name != ".debug_frame";
  }

  /// libdw ignores all `.dwo` sections of a file that has another, such as a package's index.
  void hide(const elf_file::section& unwanted) {
    GElf_Shdr header = unwanted.header;
    header.sh_name = 0;
    gelf_update_shdr(handle_of(unwanted), &header);
  }

  /// Before 0.189 libdw takes zstd sections for empty ones.
  void replace(const elf_file::section& packed, bytes plain) {
    // Newer versions of libdw read the raw data, and older ones the converted.
    for (Elf_Data* data :
         {elf_getdata(handle_of(packed), nullptr), elf_rawdata(handle_of(packed), nullptr)}) {
      if (data == nullptr) continue;
      data->d_buf = const_cast<char*>(plain.data());
      data->d_size = plain.size();
      data->d_type = ELF_T_BYTE;
    }
    GElf_Shdr header = packed.header;
    header.sh_flags &= ~static_cast<GElf_Xword>(SHF_COMPRESSED);
    header.sh_size = plain.size();
    gelf_update_shdr(handle_of(packed), &header);
  }

  const elf_file& owner_;
  std::vector<std::string> plain_;
  elf_handle elf_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace opcore::detail
