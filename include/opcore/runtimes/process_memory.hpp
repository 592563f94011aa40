#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <opcore/base/byte_cursor.hpp>
#include <span>
#include <string>
#include <vector>

namespace opcore::detail {

/// The memory of a running process. Nothing in it can be trusted: what cannot be read throws
/// `malformed`, and so does a size that no runtime would use.
class process_memory {
 public:
  struct piece {
    std::uint64_t address = 0;
    std::size_t size = 0;
  };

  /// Copies pieces, one after another, up to the first that fails. Returns the number of bytes.
  using reader = std::function<std::size_t(std::span<const piece>, char* into)>;

  static constexpr std::size_t largest_read = std::size_t{16} << 20U;

  /// `block_size` divides the size of a page.
  explicit process_memory(reader read, std::size_t block_size = 4096)
      : read_{std::move(read)}, block_size_{block_size} {}

  /// From a copy of its block, which is kept until `forget`.
  template <class T>
  T get(std::uint64_t address) {
    const std::size_t within = address % block_size_;
    if (within + sizeof(T) > block_size_) return load<T>(read(address, sizeof(T)).data());
    return load<T>(block(address - within) + within);
  }

  std::uint64_t word(std::uint64_t address) { return get<std::uint64_t>(address); }

  /// Up to a NUL, or `longest` bytes.
  std::string c_string(std::uint64_t address, std::size_t longest = 256) {
    std::string text;
    for (char next = 0; text.size() < longest && (next = get<char>(address + text.size())) != 0;)
      text += next;
    return text;
  }

  /// As it is now.
  [[nodiscard]] std::string read(std::uint64_t address, std::size_t size) const {
    const piece whole{address, size};
    return read({&whole, 1});
  }

  /// The same for many pieces, which costs far less than reading each.
  [[nodiscard]] std::string read(std::span<const piece> pieces) const {
    std::size_t total = 0;
    for (const piece& each : pieces) total += std::min(each.size, largest_read + 1);
    if (total > largest_read) throw malformed{"an object of a runtime is too large"};
    std::string content(total, '\0');
    if (total != 0 && read_(pieces, content.data()) != total) refuse();
    return content;
  }

  void forget() {
    blocks_.clear();
    copies_.clear();
  }

  /// Copies blocks that are likely to be needed, in one go. Call it after `forget`.
  void fetch(std::span<const std::uint64_t> starts) {
    std::vector<piece> pieces;
    for (const std::uint64_t each : starts) pieces.push_back({each, block_size_});
    copies_.resize(pieces.size() * block_size_);
    copies_.resize(pieces.empty() ? 0 : read_(pieces, copies_.data()) / block_size_ * block_size_);
    for (std::size_t i = 0; i < copies_.size() / block_size_; ++i)
      blocks_[starts[i]] = {i * block_size_};
  }

  /// Those that have been asked for since `forget`.
  [[nodiscard]] std::vector<std::uint64_t> blocks_used() const {
    std::vector<std::uint64_t> used;
    for (const auto& [start, each] : blocks_)
      if (each.is_used) used.push_back(start);
    return used;
  }

 private:
  static constexpr std::size_t most_blocks = 1024;

  struct copy {
    std::size_t at = 0;
    bool is_used = false;
  };

  [[noreturn]] static void refuse() { throw malformed{"the process's memory cannot be read"}; }

  const char* block(std::uint64_t start) {
    auto known = blocks_.find(start);
    if (known == blocks_.end()) {
      if (copies_.size() >= most_blocks * block_size_) forget();
      const std::size_t at = copies_.size();
      copies_ += read(start, block_size_);
      known = blocks_.emplace(start, copy{at}).first;
    }
    known->second.is_used = true;
    return &copies_[known->second.at];
  }

  reader read_;
  std::size_t block_size_;
  boost::unordered_flat_map<std::uint64_t, copy> blocks_;
  std::string copies_;
};

}  // namespace opcore::detail
