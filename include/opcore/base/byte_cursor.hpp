#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <opcore/base/error.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace opcore::detail {

static_assert(std::endian::native == std::endian::little, "opcore needs a little-endian host");

/// Raw bytes that someone else owns.
using bytes = std::string_view;

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

/// Reads little-endian data front to back, and throws `malformed` rather than pass the end.
class byte_cursor {
 public:
  byte_cursor() = default;
  explicit byte_cursor(bytes data) : data_{data} {}

  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::size_t remaining() const { return data_.size() - position_; }
  [[nodiscard]] bool at_end() const { return remaining() == 0; }
  [[nodiscard]] bytes rest() const { return {data_.data() + position_, remaining()}; }

  [[gnu::always_inline]] byte_cursor& seek(std::uint64_t position) {
    if (position > data_.size()) overrun();
    position_ = position;
    return *this;
  }

  [[gnu::always_inline]] bytes take(std::uint64_t size) {
    if (size > remaining()) overrun();
    const bytes taken{data_.data() + position_, size};
    position_ += size;
    return taken;
  }

  /// `count` items of `size` bytes each, safe against a product that overflows.
  bytes take(std::uint64_t count, std::uint64_t size) {
    std::uint64_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) overrun();
    return take(total);
  }

  [[gnu::always_inline]] void skip(std::uint64_t size) { take(size); }

  template <class T>
  [[gnu::always_inline]] T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    return load<T>(take(sizeof(T)).data());
  }

  [[gnu::always_inline]] std::uint8_t u8() { return read<std::uint8_t>(); }
  [[gnu::always_inline]] std::uint16_t u16() { return read<std::uint16_t>(); }
  [[gnu::always_inline]] std::uint32_t u32() { return read<std::uint32_t>(); }
  [[gnu::always_inline]] std::uint64_t u64() { return read<std::uint64_t>(); }

  /// Unsigned LEB128.
  [[gnu::always_inline]] std::uint64_t varint() {
    if (remaining() < 4) return long_varint();
    const auto word = load<std::uint32_t>(data_.data() + position_);
    if ((word & 0x80U) == 0) {
      ++position_;
      return word & 0x7fU;
    }
    // Lengths vary at random, so those up to four bytes are told apart without a branch.
    const std::uint32_t ends = ~word & 0x80808080U;
    if (ends == 0) return long_varint();
    position_ += static_cast<unsigned>(std::countr_zero(ends)) / 8 + 1;
    const std::uint32_t own = word & (ends ^ (ends - 1));
    return (own & 0x7fU) | (own >> 1U & 0x3f80U) | (own >> 2U & 0x1fc000U) |
           (own >> 3U & 0xfe00000U);
  }

  /// Signed LEB128.
  [[gnu::always_inline]] std::int64_t signed_varint() {
    const std::size_t start = position_;
    const std::uint64_t value = varint();
    const std::size_t bits = 7 * (position_ - start);
    if (bits >= 64) return static_cast<std::int64_t>(value);
    return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
  }

  /// A varint length, then that many bytes.
  bytes counted() { return take(varint()); }

  /// Text up to a NUL, which is consumed, or up to the end.
  std::string_view c_string() {
    const bytes text = rest().substr(0, rest().find('\0'));
    position_ += text.size() + (text.size() < remaining() ? 1 : 0);
    return text;
  }

 private:
  /// It works on a copy, so that a cursor in a loop can stay in registers.
  [[gnu::always_inline]] std::uint64_t long_varint() {
    const auto [value, length] = first_varint(rest());
    position_ += length;
    return value;
  }

  [[gnu::noinline]] static std::pair<std::uint64_t, std::size_t> first_varint(bytes data) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < 10; ++i) {
      if (i == data.size()) overrun();
      const std::uint64_t byte = static_cast<std::uint8_t>(data[i]);
      value |= (byte & 0x7fU) << 7 * i;
      if (byte < 0x80) return {value, i + 1};
    }
    throw malformed{"a number is longer than 64 bits"};
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void overrun() {
    throw malformed{"the data ends in the middle of a field"};
  }

  bytes data_;
  std::size_t position_ = 0;
};

}  // namespace opcore::detail
