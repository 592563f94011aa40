// source_lines BINARY < ADDRESSES: what opcore knows of the source behind each hexadecimal address,
// one line each, as tab-separated FUNCTION, FILE and LINE from the innermost outwards.
#include <iostream>
#include <opcore/object/elf/elf_file.hpp>
#include <opcore/symbols/symbolizer.hpp>

int main(int count, char** words) try {
  const auto elf = opcore::detail::elf_file::open(count == 2 ? words[1] : "");
  if (!elf) return 2;
  const opcore::image binary{.path = words[1], .build_id = elf->build_id()};
  opcore::symbolizer symbols;
  for (opcore::elf_address at; std::cin >> std::hex >> at.value; std::cout << '\n')
    for (const auto& each : symbols.find_lines(binary, elf->to_offset(at).value()))
      std::cout << each.function << '\t' << each.file << '\t' << each.line << '\t';
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
