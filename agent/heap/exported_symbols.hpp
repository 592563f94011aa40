#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <string_view>

namespace opcore::hook {

/// What a loaded file exports. Unlike `dlsym`, it takes no lock, allocates nothing and leaves
/// `dlerror` alone, so it is safe inside malloc.
class exported_symbols {
 public:
  /// Of the file that holds `address`. It finds nothing before glibc 2.35.
  explicit exported_symbols([[maybe_unused]] void* address) {
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    dl_find_object found;
    if (::_dl_find_object(address, &found) == 0) file_ = found.dlfo_link_map;
#endif
  }

  template <class Function>
  [[nodiscard]] Function find(std::string_view name) const {
    const auto* head = table<std::uint32_t>(DT_GNU_HASH);
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    if (head == nullptr || symbols == nullptr || names == nullptr || head[0] == 0) return nullptr;
    const std::uint32_t bucket_count = head[0];
    const std::uint32_t first_hashed = head[1];
    const std::uint32_t* buckets = head + 4 + head[2] * (sizeof(ElfW(Addr)) / sizeof *head);
    std::uint32_t hash = 5381;
    for (const char each : name) hash = hash * 33 + static_cast<unsigned char>(each);
    for (std::uint32_t i = buckets[hash % bucket_count]; i != 0; ++i) {
      if (symbols[i].st_shndx != SHN_UNDEF && name == names + symbols[i].st_name)
        return at<Function>(file_->l_addr + symbols[i].st_value);
      if ((buckets[bucket_count + i - first_hashed] & 1U) != 0) break;  // The chain's last.
    }
    return nullptr;
  }

 private:
  template <class Pointer>
  static Pointer at(ElfW(Addr) address) {
    return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  template <class Entry>
  [[nodiscard]] const Entry* table(ElfW(Sxword) tag) const {
    for (const ElfW(Dyn)* each = file_ != nullptr ? file_->l_ld : nullptr;
         each != nullptr && each->d_tag != DT_NULL; ++each) {
      // The dynamic linker has made it an address, unless the section is read-only.
      if (const ElfW(Addr) place = each->d_un.d_ptr; each->d_tag == tag)
        return at<const Entry*>(place < file_->l_addr ? place + file_->l_addr : place);
    }
    return nullptr;
  }

  const link_map* file_ = nullptr;
};

}  // namespace opcore::hook
