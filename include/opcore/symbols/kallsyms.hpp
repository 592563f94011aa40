#pragma once

#include <map>
#include <opcore/base/text.hpp>
#include <opcore/model/image.hpp>
#include <opcore/object/address_range.hpp>

namespace opcore::detail {

/// The kernel's functions, from the text of /proc/kallsyms.
class kallsyms {
 public:
  explicit kallsyms(std::string text) : text_{std::move(text)} {
    for_each_line(text_, [&](std::string_view line) {
      const auto address = parse_number(take_word(line), 16);
      const std::string_view type = take_word(line);
      const std::string_view name = take_word(line);
      if (!address || *address == 0 || type.size() != 1 || name.empty()) return;
      entries_.push_back({elf_address{*address}, name, trim(line), type[0]});
    });
    sort_by_start(entries_);
  }
  kallsyms(const kallsyms&) = delete;
  kallsyms& operator=(const kallsyms&) = delete;
  ~kallsyms() = default;

  /// True when the addresses were hidden from the reader, or the text is something else.
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  [[nodiscard]] std::optional<std::uint64_t> address_of(std::string_view name) const {
    for (const entry& each : entries_)
      if (each.name == name && each.module.empty()) return each.start.value;
    return std::nullopt;
  }

  /// The function at `base + offset`, if it belongs to `owner`. The list has no sizes, so a
  /// function reaches to the next symbol, but never past the end of the code that it is in.
  /// With `trusts_modules`, an address that the recording puts in no module may be in a listed one.
  [[nodiscard]] std::optional<symbol> find(const image& owner, std::uint64_t base,
                                           file_offset offset, bool trusts_modules = true) const {
    constexpr std::uint64_t longest_last_function = 4096;
    constexpr std::uint64_t longest_program = std::uint64_t{16} << 20U;
    const elf_address at{base + offset.value};
    const auto after = first_after(entries_, at);
    if (after == entries_.begin()) return std::nullopt;
    const entry* best = &after[-1];
    for (auto alias = after - 1; alias != entries_.begin() && (--alias)->start == best->start;)
      if (rank(*alias) < rank(*best)) best = &*alias;
    const bool is_last =
        after == entries_.end() || after->module != best->module || best->module == "[bpf]";
    // A BPF program's image is as long as the program.
    const bool is_bounded = owner.path == "[bpf]" && best->start.value == base;
    std::uint64_t size = after != entries_.end() ? after->start - best->start : longest_program;
    if (is_last) size = std::min(size, is_bounded ? longest_program : longest_last_function);

    const bool is_module = !best->module.empty() && !best->module.starts_with("[__builtin");
    const bool is_foreign = owner.kind == image_kind::module
                                ? best->module != owner.path || best->start.value < base
                                : is_module && !trusts_modules;
    if (!best->is_code() || is_foreign || at - best->start >= size) return std::nullopt;
    return symbol{std::string{best->name}, offset - (at - best->start), size, best->start};
  }

  /// Calls `visit(name, address, size)` for each symbol of the kernel itself.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const entry& each : entries_)
      if (const auto after = first_after(entries_, each.start);
          each.module.empty() && each.is_code() && after != entries_.end())
        visit(each.name, each.start.value, after->start - each.start);
  }

 private:
  struct entry {
    elf_address start;
    std::string_view name;
    std::string_view module;
    char type;

    [[nodiscard]] bool is_code() const {
      return (type == 't' || type == 'T' || type == 'w' || type == 'W') && name != "_etext" &&
             name != "_einittext";
    }
  };

  /// Section bounds such as `__sched_text_start` share their address with a real function.
  /// Among true aliases the last one listed is kept, which is the name that perf's users know.
  static std::pair<bool, bool> rank(const entry& of) {
    return {!of.is_code(), of.name == "_text" || of.name == "_stext" ||
                               of.name.ends_with("text_start") || of.name.ends_with("text_end")};
  }

  std::string text_;
  std::vector<entry> entries_;
};

}  // namespace opcore::detail
