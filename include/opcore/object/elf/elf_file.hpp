#pragma once

#include <gelf.h>

#include <map>
#include <opcore/base/address.hpp>
#include <opcore/base/architecture.hpp>
#include <opcore/base/duration.hpp>
#include <opcore/object/elf/build_id.hpp>
#include <opcore/object/elf/decompress.hpp>

namespace opcore::detail {

using elf_handle = std::unique_ptr<Elf, decltype(&elf_end)>;

/// The headers of a little-endian ELF file, and its content on demand. A file that is rewritten
/// after it was opened reads as empty, so that two versions are never mixed.
class elf_file {
 public:
  struct section {
    std::string name;
    GElf_Shdr header{};

    [[nodiscard]] elf_address start() const { return {header.sh_addr}; }
    [[nodiscard]] elf_address end() const { return start() + header.sh_size; }
    [[nodiscard]] bool contains(elf_address at) const { return at >= start() && at < end(); }
    [[nodiscard]] bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
  };

  /// Null unless `source` is an ELF file that we can read.
  static std::unique_ptr<elf_file> open(file source, std::string path) {
    if (!source) return nullptr;
    auto made = std::make_unique<elf_file>();
    made->status_ = source.status();
    made->source_ = std::move(source);
    made->path_ = std::move(path);
    return made->read_headers() ? std::move(made) : nullptr;
  }

  static std::unique_ptr<elf_file> open(const std::string& path) {
    return open(file::open_regular(path), path);
  }

  /// `path` and `status` are those of the file that `content` was made from, if there is one.
  static std::unique_ptr<elf_file> in_memory(std::string content, std::string path = {},
                                             const file_status& status = {}) {
    auto made = std::make_unique<elf_file>();
    made->path_ = std::move(path);
    made->status_ = status;
    made->memory_ = std::move(content);
    return made->read_headers() ? std::move(made) : nullptr;
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const file& source() const { return source_; }
  [[nodiscard]] const file_status& status() const { return status_; }
  [[nodiscard]] const std::string& build_id() const { return build_id_; }
  [[nodiscard]] bool is_64_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS64; }
  [[nodiscard]] bool is_relocatable() const { return header_.e_type == ET_REL; }
  [[nodiscard]] elf_address entry() const { return {header_.e_entry}; }
  [[nodiscard]] const std::vector<section>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<GElf_Phdr>& segments() const { return segments_; }

  [[nodiscard]] architecture machine() const {
    switch (header_.e_machine) {
      case EM_X86_64: return architecture::x86_64;
      case EM_386: return architecture::x86;
      case EM_AARCH64: return architecture::aarch64;
      case EM_ARM: return architecture::arm;
      default: return architecture::unknown;
    }
  }

  [[nodiscard]] bool changed() const {
    if (!source_) return false;
    const file_status current = source_.status();
    return current.st_size != status_.st_size ||
           to_nanoseconds(current.st_mtim) != to_nanoseconds(status_.st_mtim);
  }

  /// Lets go of the file. It reads as empty until `reopen`.
  void close() { source_ = {}; }

  /// False if `again` is not the file that was closed, as it was then.
  bool reopen(file again) {
    const file_status current = again.status();
    if (!again || current.st_dev != status_.st_dev || current.st_ino != status_.st_ino)
      return false;
    source_ = std::move(again);
    if (changed()) close();
    return static_cast<bool>(source_);
  }

  /// A section that has content in this file.
  [[nodiscard]] const section* find_section(std::string_view name) const {
    for (const section& each : sections_)
      if (each.name == name && each.header.sh_type != SHT_NOBITS) return &each;
    return nullptr;
  }

  /// `.debug_NAME`, or `.zdebug_NAME` as older toolchains call it when it is compressed.
  [[nodiscard]] const section* find_debug_section(const std::string& name) const {
    const section* plain = find_section(".debug_" + name);
    return plain != nullptr ? plain : find_section(".zdebug_" + name);
  }

  [[nodiscard]] const section* code_section_at(elf_address at) const {
    for (const section& each : sections_)
      if (each.is_code() && each.contains(at)) return &each;
    return nullptr;
  }

  /// The kernel and its modules are not mapped from their files. Their offsets count from an
  /// address, which from now on holds for this file's too. Only those up to `extent` are valid.
  void count_offsets_from(elf_address origin, std::optional<std::uint64_t> extent = {}) {
    origin_ = origin;
    extent_ = extent;
  }

  [[nodiscard]] std::optional<elf_address> to_address(file_offset at) const {
    if (origin_) return is_counted(at) ? std::optional{*origin_ + at.value} : std::nullopt;
    for (const GElf_Phdr& each : segments_)
      if (each.p_type == PT_LOAD && at.value - each.p_offset < each.p_filesz)
        return elf_address{each.p_vaddr + (at.value - each.p_offset)};
    return std::nullopt;
  }

  [[nodiscard]] std::optional<file_offset> to_offset(elf_address at) const {
    if (origin_) {
      const file_offset offset{at - *origin_};
      return is_counted(offset) ? std::optional{offset} : std::nullopt;
    }
    for (const GElf_Phdr& each : segments_)
      if (each.p_type == PT_LOAD && at.value - each.p_vaddr < each.p_filesz)
        return file_offset{each.p_offset + (at.value - each.p_vaddr)};
    return std::nullopt;
  }

  /// Up to `size` bytes.
  [[nodiscard]] std::string read(file_offset at, std::uint64_t size) const {
    if (!origin_) return read_stored(at.value, size);
    return is_counted(at) ? read(*origin_ + at.value, size) : std::string{};
  }

  [[nodiscard]] std::string read(elf_address at, std::uint64_t size) const {
    if (origin_) {
      const section* home = code_section_at(at);
      if (home == nullptr || home->header.sh_type == SHT_NOBITS) return {};
      return read_stored(home->header.sh_offset + (at - home->start()),
                         std::min(size, home->end() - at));
    }
    const auto offset = to_offset(at);
    return offset ? read(*offset, size) : std::string{};
  }

  /// A section's content, decompressed. Empty if it is absent or damaged.
  [[nodiscard]] std::string read(const section* wanted) const try {
    if (wanted == nullptr || wanted->header.sh_type == SHT_NOBITS) return {};
    std::string data = read_stored(wanted->header.sh_offset, wanted->header.sh_size);
    byte_cursor in{data};
    if ((wanted->header.sh_flags & SHF_COMPRESSED) != 0) {
      const bool is_zstd = in.u32() == elf_compress_zstd;
      const std::uint64_t size = is_64_bit() ? in.seek(8).u64() : in.u32();
      in.seek(is_64_bit() ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
      return decompress_section(in.rest(), is_zstd, size);
    }
    if (!wanted->name.starts_with(".zdebug") || !data.starts_with("ZLIB")) return data;
    const std::uint64_t size = __builtin_bswap64(in.seek(4).u64());
    return decompress_section(in.rest(), false, size);
  } catch (const malformed&) {
    return {};
  }

  /// The section that `owner` names in its link field.
  [[nodiscard]] const section* linked(const section& owner) const {
    return owner.header.sh_link < sections_.size() ? &sections_[owner.header.sh_link] : nullptr;
  }

  /// A handle of one's own, for libraries that take one.
  [[nodiscard]] elf_handle handle(Elf_Cmd how) {
    [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
    return {source_ ? elf_begin(source_.descriptor(), how, nullptr)
                    : elf_memory(memory_.data(), memory_.size()),
            elf_end};
  }

 private:
  [[nodiscard]] std::string read_stored(std::uint64_t at, std::uint64_t size) const {
    if (!source_) return memory_.substr(std::min(at, memory_.size()), size);
    std::string data = source_.read_at(at, size);
    if (changed()) data.clear();
    return data;
  }

  [[nodiscard]] bool is_counted(file_offset at) const {
    return origin_ && (!extent_ || at.value < *extent_) &&
           code_section_at(*origin_ + at.value) != nullptr;
  }

  bool read_headers() {
    const elf_handle elf = handle(ELF_C_READ);
    if (!elf || gelf_getehdr(elf.get(), &header_) == nullptr ||
        header_.e_ident[EI_DATA] != ELFDATA2LSB)
      return false;
    GElf_Phdr segment{};
    while (gelf_getphdr(elf.get(), static_cast<int>(segments_.size()), &segment) != nullptr)
      segments_.push_back(segment);
    std::size_t names = 0;
    elf_getshdrstrndx(elf.get(), &names);
    GElf_Shdr header{};
    while (gelf_getshdr(elf_getscn(elf.get(), sections_.size()), &header) != nullptr) {
      const char* name = elf_strptr(elf.get(), names, header.sh_name);
      sections_.push_back({name != nullptr ? name : "", header});
    }
    read_build_id();
    return true;
  }

  /// Modules and debug files have only sections to go by; some stripped files only segments.
  void read_build_id() {
    constexpr std::uint64_t longest_notes = 65536;
    const auto scan = [&](std::uint64_t offset, std::uint64_t size, std::uint64_t alignment) {
      if (build_id_.empty())
        build_id_ =
            build_id_in(read_stored(offset, std::min(size, longest_notes)), alignment == 8 ? 8 : 4);
    };
    for (const section& each : sections_)
      if (each.header.sh_type == SHT_NOTE)
        scan(each.header.sh_offset, each.header.sh_size, each.header.sh_addralign);
    for (const GElf_Phdr& each : segments_)
      if (each.p_type == PT_NOTE) scan(each.p_offset, each.p_filesz, each.p_align);
  }

  std::string path_;
  file source_;
  file_status status_{};
  std::string memory_;
  GElf_Ehdr header_{};
  std::vector<GElf_Phdr> segments_;
  std::vector<section> sections_;
  std::string build_id_;
  std::optional<elf_address> origin_;
  std::optional<std::uint64_t> extent_;
};

}  // namespace opcore::detail
