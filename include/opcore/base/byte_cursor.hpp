#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <opcore/base/error.hpp>
#include <string_view>
#include <type_traits>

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

  byte_cursor& seek(std::uint64_t position) {
    if (position > data_.size()) overrun();
    position_ = position;
    return *this;
  }

  bytes take(std::uint64_t size) {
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

  void skip(std::uint64_t size) { take(size); }

  template <class T>
  requires std::is_trivially_copyable_v<T> T read() { return load<T>(take(sizeof(T)).data()); }

  std::uint8_t u8() { return read<std::uint8_t>(); }
  std::uint16_t u16() { return read<std::uint16_t>(); }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  /// Unsigned LEB128.
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
      const std::uint64_t byte = u8();
      value |= (byte & 0x7fU) << shift;
      if (byte < 0x80) return value;
    }
    throw malformed{"a number is longer than 64 bits"};
  }

  /// Signed LEB128.
  std::int64_t signed_varint() {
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
  [[noreturn, gnu::cold, gnu::noinline]] static void overrun() {
    throw malformed{"the data ends in the middle of a field"};
  }

  bytes data_;
  std::size_t position_ = 0;
};

}  // namespace opcore::detail
