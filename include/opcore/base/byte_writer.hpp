#pragma once

#include <cstdint>
#include <opcore/base/byte_cursor.hpp>
#include <string>

namespace opcore::detail {

/// Builds what a `byte_cursor` reads.
class byte_writer {
 public:
  byte_writer& append(bytes data) {
    data_.append(data);
    return *this;
  }

  template <class T>
  requires std::is_trivially_copyable_v<T> byte_writer& write(const T& value) {
    return append({reinterpret_cast<const char*>(&value), sizeof value});
  }

  byte_writer& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) data_.push_back(static_cast<char>(value | 0x80U));
    data_.push_back(static_cast<char>(value));
    return *this;
  }

  byte_writer& signed_varint(std::int64_t value) {
    for (; value < -64 || value > 63; value >>= 7) data_.push_back(static_cast<char>(value | 0x80));
    data_.push_back(static_cast<char>(value & 0x7f));
    return *this;
  }

  byte_writer& counted(bytes data) { return varint(data.size()).append(data); }

  [[nodiscard]] const std::string& data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return data_.size(); }
  void clear() { data_.clear(); }

 private:
  std::string data_;
};

}  // namespace opcore::detail
