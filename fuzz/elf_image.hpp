#pragma once

#include <elf.h>

#include "target.hpp"

namespace opcore::fuzz {

struct elf_section {
  std::string name;
  std::string content;
  std::uint32_t type = SHT_PROGBITS;
  std::uint64_t flags = SHF_ALLOC;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
};

/// Where the first section is, both in the file and in memory.
inline constexpr std::uint64_t first_section_at = 0x80;

/// A file that is loaded whole at address 0. Sections are numbered from 1.
inline std::string elf_image(std::uint16_t machine, std::vector<elf_section> sections,
                             std::uint16_t type = ET_DYN) {
  sections.push_back({".shstrtab", std::string(1, '\0'), SHT_STRTAB, 0});
  for (const elf_section& each : sections) sections.back().content += each.name + '\0';
  byte_writer body;
  byte_writer headers;
  headers.write(Elf64_Shdr{});
  std::uint32_t name_at = 1;
  for (const elf_section& each : sections) {
    const std::uint64_t at = first_section_at + body.size();
    headers.write(Elf64_Shdr{name_at, each.type, each.flags, at, at, each.content.size(), each.link,
                             each.info, 1, 0});
    name_at += static_cast<std::uint32_t>(each.name.size() + 1);
    body.append(each.content).append(std::string(-each.content.size() % 8, '\0'));
  }
  const std::uint64_t size = first_section_at + body.size();
  const auto count = static_cast<std::uint16_t>(sections.size());
  const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_type = type,
                          .e_machine = machine,
                          .e_version = EV_CURRENT,
                          .e_entry = first_section_at,
                          .e_phoff = sizeof(Elf64_Ehdr),
                          .e_shoff = size,
                          .e_flags = 0,
                          .e_ehsize = sizeof(Elf64_Ehdr),
                          .e_phentsize = sizeof(Elf64_Phdr),
                          .e_phnum = 1,
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = static_cast<std::uint16_t>(count + 1),
                          .e_shstrndx = count};
  byte_writer out;
  out.write(header).write(Elf64_Phdr{PT_LOAD, PF_X, 0, 0, 0, size, size, 1});
  out.append(std::string(first_section_at - out.size(), '\0'));
  return out.append(body.data()).append(headers.data()).data();
}

}  // namespace opcore::fuzz
