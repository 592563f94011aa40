#pragma once

#include <array>
#include <opcore/base/byte_cursor.hpp>
#include <opcore/object/elf/cfi_row.hpp>
#include <optional>

namespace opcore::detail {

/// The registers of one frame, by DWARF number, as far as they are known.
class register_set {
 public:
  [[nodiscard, gnu::always_inline]] std::optional<std::uint64_t> get(std::uint64_t number) const {
    if (number >= cfi_columns || (known_ >> number & 1U) == 0) return std::nullopt;
    return values_[number];
  }

  [[gnu::always_inline]] void set(std::size_t number, std::optional<std::uint64_t> value) {
    values_[number] = value.value_or(0);
    known_ = (known_ & ~(std::uint64_t{1} << number)) | std::uint64_t{value.has_value()} << number;
  }

  void forget_all() { known_ = 0; }

 private:
  std::array<std::uint64_t, cfi_columns> values_{};
  std::uint64_t known_ = 0;
};

/// A copy of part of a thread's stack.
struct stack_slice {
  std::uint64_t start = 0;
  bytes content{};

  [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t at) const {
    if (content.size() < 8 || at - start > content.size() - 8) return std::nullopt;
    return load<std::uint64_t>(content.data() + (at - start));
  }
};

/// The stack memory that a walk may rely on.
struct stack_memory {
  stack_slice copy{};   ///< Taken with the sample.
  stack_slice outer{};  ///< Older frames, read at another time and proven unchanged since.

  [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t at) const {
    const auto value = copy.read(at);
    return value ? value : outer.read(at);
  }
};

}  // namespace opcore::detail
