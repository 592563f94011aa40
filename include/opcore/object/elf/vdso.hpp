#pragma once

#include <sys/auxv.h>

#include <opcore/object/elf/elf_file.hpp>

namespace opcore::detail {

/// The vDSO of this process, which all 64-bit processes on the running kernel share.
inline std::unique_ptr<elf_file> own_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  const auto* start = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
  if (start == nullptr) return nullptr;
  const auto header = load<Elf64_Ehdr>(start);
  // The section headers come last.
  return elf_file::in_memory(
      {start, header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize});
}

inline const std::string& own_vdso_build_id() {
  static const std::string id = [] {
    const auto vdso = own_vdso();
    return vdso ? vdso->build_id() : "";
  }();
  return id;
}

}  // namespace opcore::detail
