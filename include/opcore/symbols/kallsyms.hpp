#pragma once

#include <atomic>
#include <boost/core/noncopyable.hpp>
#include <memory>
#include <opcore/base/byte_cursor.hpp>
#include <opcore/base/io/file.hpp>
#include <opcore/base/text.hpp>
#include <opcore/model/image.hpp>
#include <opcore/object/address_range.hpp>

namespace opcore::detail {

/// The kernel's functions, from the text of /proc/kallsyms.
class kallsyms : boost::noncopyable {
 public:
  explicit kallsyms(std::string text) : text_{std::move(text)} {
    constexpr std::size_t short_line = 32;
    reserve_large(lines_, text_.size() / short_line);
    for_each_line(text_, [&](std::string_view line) {
      const std::uint64_t address = take_address(line);
      // A blank, a letter, a blank and a name.
      if (line = trim(line); address != 0 && line.size() > 2 && (line[1] == ' ' || line[1] == '\t'))
        lines_.push_back({elf_address{address}, line});
    });
    sort_by_start(lines_);
  }

  /// The kernel takes tens of milliseconds to print it. It is cut short once `is_unwanted`.
  static std::unique_ptr<kallsyms> of_running_kernel(const std::atomic<bool>& is_unwanted = false) {
    constexpr std::size_t usual_size = std::size_t{16} << 20U;
    std::string text;
    reserve_large(text, usual_size);
    file::open_regular("/proc/kallsyms").append_rest(text, [&] { return is_unwanted.load(); });
    return std::make_unique<kallsyms>(std::move(text));
  }

  /// True when the addresses were hidden from the reader, or the text is something else.
  [[nodiscard]] bool empty() const { return lines_.empty(); }

  [[nodiscard]] std::optional<std::uint64_t> address_of(std::string_view name) const {
    for (const line& next : lines_)
      if (const entry each{next}; each.name == name && each.module.empty()) return each.start.value;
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
    const auto after = first_after(lines_, at);
    if (after == lines_.begin()) return std::nullopt;
    entry best{after[-1]};
    std::vector<std::string> aliases;
    for (auto alias = after - 1; alias != lines_.begin() && (--alias)->start == best.start;) {
      entry other{*alias};
      if (rank(other) < rank(best)) std::swap(other, best);
      if (rank(other) == std::pair{false, false}) aliases.emplace_back(other.name);
    }
    const bool is_last =
        after == lines_.end() || entry{*after}.module != best.module || best.module == "[bpf]";
    // A BPF program's image is as long as the program.
    const bool is_bounded = owner.path == "[bpf]" && best.start.value == base;
    std::uint64_t size = after != lines_.end() ? after->start - best.start : longest_program;
    if (is_last) size = std::min(size, is_bounded ? longest_program : longest_last_function);

    const bool is_module = !best.module.empty() && !best.module.starts_with("[__builtin");
    const bool is_foreign = owner.kind == image_kind::module
                                ? best.module != owner.path || best.start.value < base
                                : is_module && !trusts_modules;
    if (!best.is_code() || is_foreign || at - best.start >= size) return std::nullopt;
    return symbol{std::string{best.name}, offset - (at - best.start), size, best.start, false,
                  std::move(aliases)};
  }

  /// Calls `visit(name, address, size)` for each symbol of the kernel itself.
  template <class Visit>
  void for_each(Visit visit) const {
    auto after = lines_.begin();
    for (const line& next : lines_) {
      while (after != lines_.end() && after->start <= next.start) ++after;
      if (const entry each{next}; each.module.empty() && each.is_code() && after != lines_.end())
        visit(each.name, each.start.value, after->start - each.start);
    }
  }

 private:
  /// Few lines are ever looked at, so only their addresses are read at first.
  struct line {
    elf_address start;
    std::string_view rest;
  };

  struct entry {
    elf_address start;
    char type;
    std::string_view name;
    std::string_view module;

    explicit entry(line of)
        : start{of.start},
          type{take_word(of.rest)[0]},
          name{take_word(of.rest)},
          module{trim(of.rest)} {}

    [[nodiscard]] bool is_code() const {
      return (type == 't' || type == 'T' || type == 'w' || type == 'W') && name != "_etext" &&
             name != "_einittext";
    }
  };

  /// Reads lower-case hexadecimal digits all at once, since the list has millions.
  static std::optional<std::uint64_t> eight_digits(const char* text) {
    constexpr std::uint64_t ones = 0x0101010101010101U;
    const std::uint64_t letters = __builtin_bswap64(load<std::uint64_t>(text));
    std::uint64_t value = ((letters & 15 * ones) + 9 * (letters >> 6U & ones)) & 15 * ones;
    if (value + '0' * ones + ('a' - '9' - 1) * ((value + 6 * ones) >> 4U & ones) != letters)
      return std::nullopt;
    value = (value | value >> 4U) & 0x00ff00ff00ff00ffU;
    value = (value | value >> 8U) & 0x0000ffff0000ffffU;
    return (value | value >> 16U) & 0xffffffffU;
  }

  /// Removes the first word. 0 if it is no address.
  static std::uint64_t take_address(std::string_view& text) {
    constexpr std::size_t digits = 16;
    if (text.size() > digits && text[digits] == ' ') {
      const auto high = eight_digits(text.data());
      const auto low = eight_digits(text.data() + 8);
      if (high && low) {
        text.remove_prefix(digits);
        return *high << 32U | *low;
      }
    }
    return parse_number(take_word(text), 16).value_or(0);
  }

  /// Section bounds such as `__sched_text_start` share their address with a real function.
  /// Among true aliases the last one listed is kept, which is the name that perf's users know.
  static std::pair<bool, bool> rank(const entry& of) {
    return {!of.is_code(), of.name == "_text" || of.name == "_stext" ||
                               of.name.ends_with("text_start") || of.name.ends_with("text_end")};
  }

  std::string text_;
  std::vector<line> lines_;
};

}  // namespace opcore::detail
