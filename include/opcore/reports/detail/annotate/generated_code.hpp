#pragma once

#include <opcore/base/architecture.hpp>
#include <opcore/model/catalog.hpp>
#include <opcore/reports/detail/annotate/disassembly.hpp>

namespace opcore::detail {

/// The `ImageCode` of one process's generated code, from the pages that its recording holds. Where
/// an address has held different code, and both were sampled, it gives none.
class generated_code {
 public:
  generated_code(const catalog& catalog, const image& owner)
      : owner_{owner},
        set_{architecture_named(catalog.info.machine) == architecture::aarch64
                 ? instruction_set::aarch64
                 : instruction_set::x86_64} {
    for (const code_page& each : catalog_access::code(catalog)) {
      const image& holder = catalog[each.owner];
      if (holder.pid != owner.pid || holder.created != owner.created) continue;
      std::vector<version>& versions = pages_[each.address];
      if (each.content.size() == code_page::size) versions.push_back({each.content});
      if (!versions.empty()) versions.back().sampled_lines |= each.sampled_lines;
    }
    for (const auto& [start, each] : owner.symbols)
      if (const auto address = generated_address(owner, start)) functions_.emplace(*address, &each);
    for (const auto& [offset, each] : owner.lines)
      if (const auto address = generated_address(owner, offset)) lines_.emplace(*address, &each);
  }

  [[nodiscard]] bool empty() const {
    return pages_.empty() || (functions_.empty() && owner_.kind == image_kind::source);
  }
  [[nodiscard]] std::string format() const {
    return set_ == instruction_set::aarch64 ? "elf64-littleaarch64" : "elf64-x86-64";
  }
  [[nodiscard]] std::optional<elf_address> address_of(file_offset at) const {
    return generated_address(owner_, at);
  }
  static std::string section_at(elf_address /*at*/) { return ".text"; }

  /// A runtime's recording has them for the instructions that were sampled.
  [[nodiscard]] std::vector<source_location> lines_at(elf_address at) const {
    const auto* found = find_value(lines_, at);
    return found != nullptr ? **found : std::vector<source_location>{};
  }

  [[nodiscard]] std::optional<symbol> symbol_at(elf_address at) const {
    auto after = functions_.upper_bound(at);
    if (after == functions_.begin() || at - (--after)->first >= after->second->size)
      return std::nullopt;
    symbol found = *after->second;
    found.address = after->first;
    return found;
  }

  /// Up to the first page that is missing.
  [[nodiscard]] std::vector<code_run> read(elf_address start, std::uint64_t size) const {
    std::string content;
    while (content.size() < size) {
      const std::uint64_t at = start.value + content.size();
      const std::uint64_t within = at % code_page::size;
      const bytes part =
          part_of(at - within, within, std::min(size - content.size(), code_page::size - within));
      if (part.empty()) break;
      content += part;
    }
    if (content.empty()) return {};
    return {{start, set_, false, std::move(content)}};
  }

 private:
  struct version {
    bytes content;
    std::uint64_t sampled_lines = 0;
  };

  /// The latest version in which that part was sampled. Earlier ones may differ by a few patches.
  [[nodiscard]] bytes part_of(std::uint64_t page, std::uint64_t start, std::uint64_t size) const {
    const auto found = pages_.find(page);
    if (found == pages_.end()) return {};
    const auto sampled_in = [&](std::uint64_t first_line, std::uint64_t end_line) {
      std::vector<bytes> parts;
      for (const version& each : found->second)
        if (first_line < end_line &&
            each.sampled_lines >> first_line << (64 - (end_line - first_line)) != 0)
          parts.push_back(each.content.substr(start, size));
      return parts;
    };
    constexpr std::uint64_t line = code_page::line_size;
    // The lines at its ends may have had its neighbours' samples, so they count only for want of
    // others.
    std::vector<bytes> parts = sampled_in((start + line - 1) / line, (start + size) / line);
    if (parts.empty()) parts = sampled_in(start / line, (start + size + line - 1) / line);
    if (parts.empty()) parts = sampled_in(0, 64);
    const auto is_like_latest = [&](bytes other) {
      std::uint64_t different = 0;
      for (std::size_t i = 0; i < other.size(); ++i)
        different += other[i] != parts.back()[i] ? 1 : 0;
      return different <= size / 8;
    };
    return !parts.empty() && std::ranges::all_of(parts, is_like_latest) ? parts.back() : bytes{};
  }

  const image& owner_;
  instruction_set set_;
  std::map<std::uint64_t, std::vector<version>> pages_;
  std::map<elf_address, const symbol*> functions_;
  std::map<elf_address, const std::vector<source_location>*> lines_;
};

}  // namespace opcore::detail
