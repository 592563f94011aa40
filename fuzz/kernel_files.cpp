// The kernel's files: compressed boot images, and the layout and relocations of modules.
#include <opcore/object/elf/packed_file.hpp>
#include <opcore/object/kernel/file.hpp>
#include <opcore/object/kernel/module_linker.hpp>

#include "elf_image.hpp"

namespace opcore::fuzz::kernel_files_target {
namespace {

using namespace detail;
using namespace std::string_literals;

std::string module_for(std::uint16_t machine) {
  constexpr std::uint64_t code = SHF_ALLOC | SHF_EXECINSTR;
  constexpr unsigned char function = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
  const bool is_arm = machine == EM_AARCH64;
  const std::string symbols = byte_writer{}
                                  .write(Elf64_Sym{})
                                  .write(Elf64_Sym{1, function, 0, 1, 0, 16})
                                  .write(Elf64_Sym{3, function, 0, SHN_UNDEF, 0, 0})
                                  .data();
  const auto relocation = [](std::uint64_t symbol, std::uint64_t type) {
    return byte_writer{}.write(Elf64_Rela{4, ELF64_R_INFO(symbol, type), 8}).data();
  };
  return elf_image(
      machine,
      {{".text", std::string(32, '\x90'), SHT_PROGBITS, code},
       {".strtab", "\0f\0g\0"s, SHT_STRTAB, 0},
       {".symtab", symbols, SHT_SYMTAB, 0, 2},
       {".rela.text", relocation(2, is_arm ? R_AARCH64_CALL26 : R_X86_64_PLT32), SHT_RELA, 0, 3, 1},
       {".debug_info", std::string(16, '\0'), SHT_PROGBITS, 0},
       {".rela.debug_info", relocation(1, is_arm ? R_AARCH64_ABS64 : R_X86_64_64), SHT_RELA, 0, 3,
        5},
       {".plt", "plt", SHT_PROGBITS, code},
       {".modinfo", "vermagic=6.1.0 mod_unload\0"s}},
      ET_REL);
}

void run_module(bytes input) {
  const auto opened = elf_file::in_memory(std::string{input});
  if (!opened) return;
  release_of(*opened);
  kernel_origin(*opened, "_stext", 0xffff'ffff'8100'0000);
  const module_layout layout{*opened, {{"f", 0}}};
  const auto linked = module_linker::link(*opened, layout);
  expect(!linked->to_address(file_offset{layout.extent()}), "no offset lies beyond the code");
  expect(linked->read(file_offset{}, 16).size() <= 16, "a read gives no more than was asked");
}

strings module_seeds() { return {module_for(EM_X86_64), module_for(EM_AARCH64)}; }

void run_boot_image(bytes input) {
  const memory_file stored{input};
  expect(!open_packed(stored.path) || may_hold_elf(stored.data), "the quick test misses no file");
}

/// `pack(into, room)` gives the size that it has used.
template <class Pack>
std::string packed(Pack pack) {
  std::string out(4096, '\0');
  return out.erase(pack(out.data(), out.size()));
}

strings boot_image_seeds() {
  const std::string plain = elf_image(EM_X86_64, {});
  const std::string gzip = packed([&](char* into, std::size_t room) {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> packer{
        libdeflate_alloc_compressor(1), libdeflate_free_compressor};
    return libdeflate_gzip_compress(packer.get(), plain.data(), plain.size(), into, room);
  });
  const std::string zstd = packed([&](char* into, std::size_t room) {
    return ZSTD_compress(into, room, plain.data(), plain.size(), 1);
  });
  const std::string xz = packed([&](char* into, std::size_t room) {
    std::size_t used = 0;
    const auto* from = reinterpret_cast<const std::uint8_t*>(plain.data());
    return lzma_easy_buffer_encode(0, LZMA_CHECK_NONE, nullptr, from, plain.size(),
                                   reinterpret_cast<std::uint8_t*>(into), &used, room) == LZMA_OK
               ? used
               : 0;
  });
  const std::string block = packed([&](char* into, std::size_t room) {
    return LZ4_compress_default(plain.data(), into, static_cast<int>(plain.size()),
                                static_cast<int>(room));
  });
  const std::string lz4 = byte_writer{}
                              .write(0x184c2102)
                              .write(static_cast<std::uint32_t>(block.size()))
                              .append(block)
                              .data();
  std::string boot(1024, '\0');
  boot[0x1f1] = 1;
  boot.replace(0x202, 4, "HdrS");
  boot.replace(0x24c, 4, byte_writer{}.write(static_cast<std::uint32_t>(lz4.size() + 4)).data());
  const strings all{gzip, zstd, xz, lz4, boot + lz4 + "size"};
  for (const std::string& each : all)
    expect(open_packed(memory_file{each}.path) != nullptr, "each seed opens");
  return {all.begin(), all.end()};
}

const target registered_module{"module", run_module, module_seeds};
const target registered_boot_image{"boot_image", run_boot_image, boot_image_seeds};

}  // namespace
}  // namespace opcore::fuzz::kernel_files_target
