#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <opcore/base/byte_cursor.hpp>
#include <span>
#include <string>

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

  explicit process_memory(reader read) : read_{std::move(read)} {}

  /// From a copy of its page, which is kept until `forget`.
  template <class T>
  T get(std::uint64_t address) {
    const std::size_t within = address % page_size;
    if (within + sizeof(T) > page_size) return load<T>(read(address, sizeof(T)).data());
    return load<T>(page(address - within).data() + within);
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

  void forget() { pages_.clear(); }

 private:
  static constexpr std::size_t page_size = 4096;
  static constexpr std::size_t most_pages = 512;
  using page_copy = std::array<char, page_size>;

  [[noreturn]] static void refuse() { throw malformed{"the process's memory cannot be read"}; }

  const page_copy& page(std::uint64_t start) {
    if (const auto known = pages_.find(start); known != pages_.end()) return *known->second;
    if (pages_.size() == most_pages) forget();
    if (pages_.size() == copies_.size()) copies_.emplace_back();
    page_copy& copy = copies_[pages_.size()];
    const piece whole{start, page_size};
    if (read_({&whole, 1}, copy.data()) != page_size) refuse();
    pages_.emplace(start, &copy);
    return copy;
  }

  reader read_;
  boost::unordered_flat_map<std::uint64_t, const page_copy*> pages_;
  std::deque<page_copy> copies_;
};

}  // namespace opcore::detail
