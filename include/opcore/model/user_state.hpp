#pragma once

#include <bit>
#include <cstdint>
#include <opcore/base/byte_cursor.hpp>
#include <optional>

namespace opcore::detail {

/// An array of 64-bit words that may not be aligned.
class word_span {
 public:
  word_span() = default;
  explicit word_span(bytes data) : data_{data} {}

  [[nodiscard]] std::size_t size() const { return data_.size() / 8; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] bytes data() const { return data_; }
  std::uint64_t operator[](std::size_t i) const { return load<std::uint64_t>(&data_[i * 8]); }
  [[nodiscard]] word_span from(std::size_t first) const {
    return word_span{data_.substr(first * 8)};
  }

 private:
  bytes data_;
};

/// What the kernel saw of a thread's user-mode side when it took a sample.
struct user_state {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::uint64_t time = 0;
  bool is_64_bit = true;
  std::uint64_t register_mask = 0;  ///< Bits in the numbering of asm/perf_regs.h.
  word_span registers{};
  bool copy_requested = false;
  bytes stack{};      ///< The memory from the stack pointer up.
  word_span chain{};  ///< The sampled address, then the return addresses along frame pointers.
  bool chain_at_limit = false;
  /// Set if a precise event sampled another instruction than the one that the chain starts at. The
  /// stack, and the registers that unwind it, belong to the chain.
  std::optional<std::uint64_t> precise_address{};

  [[nodiscard]] std::optional<std::uint64_t> perf_register(unsigned number) const {
    const std::uint64_t bit = std::uint64_t{1} << number;
    if (registers.empty() || (register_mask & bit) == 0) return std::nullopt;
    return registers[static_cast<std::size_t>(std::popcount(register_mask & (bit - 1)))];
  }
};

}  // namespace opcore::detail
