#pragma once

#include <boost/core/noncopyable.hpp>
#include <opcore/base/byte_cursor.hpp>
#include <opcore/object/address_range.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace opcore::detail {

/// Go's `.gopclntab` (Go 1.18 and later): names, lines and frame sizes, which survive stripping.
class go_table : boost::noncopyable {
 public:
  struct function : address_range {
    std::string_view name;
    bool starts_stack = false;    ///< Nothing calls it.
    bool switches_stack = false;  ///< It writes the stack pointer, so frame sizes do not hold.
    bytes descriptor;
  };

  /// One level of the inlined code at an address.
  struct inlined_call {
    std::string_view name;
    elf_address site;  ///< An instruction that has the line of the call.
    std::uint32_t first_line = 0;
  };

  /// `text` is the start of Go's code, for versions whose table does not say. Throws `malformed`.
  go_table(std::string content, elf_address text) : content_{std::move(content)} {
    byte_cursor in{content_};
    const std::uint32_t magic = in.u32();
    if (magic != go_1_18 && magic != go_1_20) throw malformed{"an unknown .gopclntab version"};
    flags_at_ = magic == go_1_18 ? 37 : 41;
    quantum_ = in.seek(6).u8();
    const bool is_64_bit = in.u8() == 8;
    const auto word = [&] { return is_64_bit ? in.u64() : in.u32(); };
    const auto part = [&] { return byte_cursor{content_}.seek(word()).rest(); };
    count_ = word();
    word();
    const elf_address stated{word()};
    text_ = stated.value != 0 ? stated : text;
    names_ = part();
    units_ = part();
    files_ = part();
    values_ = part();
    functions_ = part();
    if (count_ >= functions_.size() / 8) throw malformed{"a cut .gopclntab"};
  }

  /// Of the first function. Each of the others starts where the one before it ends.
  [[nodiscard]] elf_address start() const { return start_of(0); }

  [[nodiscard]] std::optional<function> find(elf_address at) const try {
    if (at < start_of(0) || at >= start_of(count_)) return std::nullopt;
    std::size_t low = 0;
    for (std::size_t high = count_; high - low > 1;) {
      const std::size_t middle = low + (high - low) / 2;
      (start_of(middle) <= at ? low : high) = middle;
    }
    const bytes descriptor = byte_cursor{functions_}.seek(field(functions_, 8 * low + 4)).rest();
    const unsigned flags = byte_cursor{descriptor}.seek(flags_at_).u8();
    return function{{start_of(low), start_of(low + 1)},
                    byte_cursor{names_}.seek(field(descriptor, 4)).c_string(),
                    (flags & 1U) != 0,
                    (flags & 2U) != 0,
                    descriptor};
  } catch (const malformed&) {
    return std::nullopt;
  }

  /// How far the function has moved the stack pointer by `at`.
  [[nodiscard]] std::optional<std::uint32_t> frame_size(const function& in, elf_address at) const {
    return value_at(in, 16, at);
  }

  [[nodiscard]] std::uint32_t line(const function& in, elf_address at) const {
    return value_at(in, 24, at).value_or(0);
  }

  [[nodiscard]] std::string_view file(const function& in, elf_address at) const try {
    const auto number = value_at(in, 20, at);
    if (!number) return {};
    const std::uint64_t slot = std::uint64_t{field(in.descriptor, 32)} + *number;
    return byte_cursor{files_}.seek(field(units_, 4 * slot)).c_string();
  } catch (const malformed&) {
    return {};
  }

  /// Which word of the module's descriptor says where the functions' data is.
  [[nodiscard]] std::size_t function_data_field() const { return is_go_1_18() ? 38 : 40; }

  /// The calls that were inlined at an address, innermost first; nothing if they cannot be read.
  /// `read(offset, size)` gives the functions' data, which lies outside this table.
  template <class Read>
  [[nodiscard]] std::optional<std::vector<inlined_call>> inlined_calls(const function& in,
                                                                       elf_address at,
                                                                       Read read) const try {
    // The descriptor ends in the offsets of its value tables, and then those of its data.
    constexpr std::size_t index_table = 2;
    constexpr std::size_t tree_data = 3;
    constexpr std::uint32_t none = ~std::uint32_t{0};
    const std::size_t lists = flags_at_ + 3;
    const std::uint64_t tables = field(in.descriptor, 28);
    const std::uint64_t size = is_go_1_18() ? 20 : 16;
    std::vector<inlined_call> calls;
    for (std::uint32_t inner = none; tables > index_table;) {
      const std::uint32_t index = value_at(in, lists + 4 * index_table, at).value_or(none);
      if (index == none) break;
      const std::string entry =
          read(field(in.descriptor, lists + 4 * (tables + tree_data)) + index * size, size);
      at = in.start + field(entry, is_go_1_18() ? 16 : 8);
      calls.push_back({byte_cursor{names_}.seek(field(entry, is_go_1_18() ? 12 : 4)).c_string(), at,
                       is_go_1_18() ? 0 : field(entry, 12)});
      // A call comes before those within it.
      if (index >= std::exchange(inner, index) || !in.contains(at) || calls.back().name.empty())
        return std::nullopt;
    }
    return calls;
  } catch (const malformed&) {
    return std::nullopt;
  }

 private:
  static constexpr std::uint32_t go_1_18 = 0xfffffff0;
  static constexpr std::uint32_t go_1_20 = 0xfffffff1;

  [[nodiscard]] bool is_go_1_18() const { return load<std::uint32_t>(content_.data()) == go_1_18; }
  static std::uint32_t field(bytes of, std::uint64_t at) { return byte_cursor{of}.seek(at).u32(); }
  [[nodiscard]] elf_address start_of(std::size_t i) const {
    return text_ + field(functions_, 8 * i);
  }

  /// A value table is pairs of a zigzag change of value and the length of code that it holds for.
  [[nodiscard]] std::optional<std::uint32_t> value_at(const function& in, std::size_t table,
                                                      elf_address at) const try {
    const std::uint32_t offset = field(in.descriptor, table);
    if (offset == 0) return std::nullopt;
    byte_cursor pairs = byte_cursor{values_}.seek(offset);
    std::uint64_t value = ~std::uint64_t{0};
    for (elf_address reached = in.start; reached <= at;) {
      const std::uint64_t change = pairs.varint();
      if (change == 0 && reached != in.start) return std::nullopt;
      value += (change & 1U) != 0 ? ~(change >> 1U) : change >> 1U;
      reached = reached + pairs.varint() * quantum_;
    }
    return static_cast<std::uint32_t>(value);
  } catch (const malformed&) {
    return std::nullopt;
  }

  std::string content_;
  std::size_t flags_at_ = 0;
  std::uint64_t quantum_ = 1;
  std::uint64_t count_ = 0;
  elf_address text_;
  bytes names_;
  bytes units_;
  bytes files_;
  bytes values_;
  bytes functions_;
};

}  // namespace opcore::detail
