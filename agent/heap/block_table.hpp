#pragma once

#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace opcore::hook {

/// The sampled blocks that are live, by address. All zeros is an empty table, and a forked child
/// finds its memory so: what it has inherited is charged to its parent.
class block_table {
 public:
  /// For every call of `free`. It is true for all sampled blocks, and as a rule for few others.
  [[nodiscard]] bool may_hold(const void* block) const {
    const std::size_t bit = filter_position(address_of(block));
    return (filter_[bit / 64].load(relaxed) >> bit % 64 & 1U) != 0;
  }

  /// A large heap fills the filter, and threads must not then queue for the lock at each `free`.
  /// So this looks without it, and is believed if nothing has changed meanwhile (a seqlock).
  [[nodiscard]] bool surely_lacks(const void* block) const {
    if (!may_hold(block)) return true;
    const std::uint64_t before = version_;
    if (before % 2 != 0) return false;
    const slot_array seen = slots();
    if (version_ != before || seen.capacity == 0) return false;
    const bool is_absent = seen.address_at(seen.find(address_of(block))) == 0;
    std::atomic_thread_fence(std::memory_order_acquire);
    return is_absent && version_ == before;
  }

  /// The block must not be in the table, and its number not 0. False if there is no memory for it.
  bool insert(const void* block, std::uint64_t number) {
    const change guard{*this};
    if (2 * size_ >= capacity_ && !grow()) return false;
    slot& place = slots().at(slots().find(address_of(block)));
    place.address.store(address_of(block), relaxed);
    place.number = number;
    ++size_;
    count(address_of(block), 1);
    return true;
  }

  /// For a block that it `may_hold`. Gives its number; 0 if it was not in the table.
  std::uint64_t remove(const void* block) {
    const change guard{*this};
    const std::size_t position = slots().find(address_of(block));
    if (slots().address_at(position) == 0) return 0;
    const std::uint64_t number = slots().at(position).number;
    close_gap(position);
    --size_;
    count(address_of(block), -1);
    return number;
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr std::size_t filter_size = std::size_t{1} << 18U;

  struct slot {
    std::atomic<std::uintptr_t> address;  ///< 0 if it is empty.
    std::uint64_t number;

    void take(const slot& other) {
      address.store(other.address.load(relaxed), relaxed);
      number = other.number;
    }
  };

  /// A hash table with linear probing.
  struct slot_array {
    slot* first;
    std::size_t capacity;  ///< A power of two.

    [[nodiscard]] std::size_t wrapped(std::size_t position) const {
      return position & (capacity - 1);
    }
    [[nodiscard]] slot& at(std::size_t position) const { return first[wrapped(position)]; }
    [[nodiscard]] std::uintptr_t address_at(std::size_t position) const {
      return at(position).address.load(relaxed);
    }
    static std::size_t home_of(std::uintptr_t address) {
      return address * 0x9e3779b97f4a7c15U >> 28U;
    }
    /// Its position, or the empty one where it belongs.
    [[nodiscard]] std::size_t find(std::uintptr_t address) const {
      std::size_t position = home_of(address);
      while (address_at(position) != 0 && address_at(position) != address) ++position;
      return position;
    }
  };

  /// Holds the lock, and meanwhile keeps `version_` odd.
  struct change {
    explicit change(block_table& owner) : table{owner} {
      ::pthread_mutex_lock(&table.mutex_);
      ++table.version_;
      std::atomic_thread_fence(std::memory_order_release);
    }
    change(const change&) = delete;
    ~change() {
      ++table.version_;
      ::pthread_mutex_unlock(&table.mutex_);
    }
    block_table& table;
  };

  static std::uintptr_t address_of(const void* block) {
    return reinterpret_cast<std::uintptr_t>(block);
  }

  /// Neighbours in the heap share a cache line here.
  static std::size_t filter_position(std::uintptr_t address) {
    return (address >> 4U ^ address >> 22U) % filter_size;
  }

  /// The capacity comes first, so that it is never larger than the array.
  [[nodiscard]] slot_array slots() const {
    const std::size_t capacity = capacity_;
    return {first_, capacity};
  }

  /// A count that has reached its limit stays there.
  void count(std::uintptr_t address, int difference) {
    const std::size_t bit = filter_position(address);
    std::uint8_t& blocks = counts_[bit];
    if (blocks != UINT8_MAX) blocks = static_cast<std::uint8_t>(blocks + difference);
    const std::uint64_t mask = std::uint64_t{1} << bit % 64;
    const std::uint64_t word = filter_[bit / 64].load(relaxed);
    filter_[bit / 64].store(blocks != 0 ? word | mask : word & ~mask, relaxed);
  }

  void close_gap(std::size_t gap) {
    const slot_array all = slots();
    for (std::size_t next = gap + 1; all.address_at(next) != 0; ++next) {
      if (all.wrapped(next - slot_array::home_of(all.address_at(next))) < next - gap) continue;
      all.at(gap).take(all.at(next));
      gap = next;
    }
    all.at(gap).address.store(0, relaxed);
  }

  /// The old array stays mapped, as zeros, for a thread that is still looking at it.
  bool grow() {
    const slot_array old = slots();
    const std::size_t capacity = old.capacity != 0 ? 2 * old.capacity : 1024;
    void* memory = ::mmap(nullptr, capacity * sizeof(slot), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    ::madvise(memory, capacity * sizeof(slot), MADV_DONTFORK);
    const slot_array larger{static_cast<slot*>(memory), capacity};
    for (std::size_t i = 0; i < old.capacity; ++i)
      if (old.address_at(i) != 0) larger.at(larger.find(old.address_at(i))).take(old.at(i));
    first_ = larger.first;
    capacity_ = capacity;
    if (old.first != nullptr) ::madvise(old.first, old.capacity * sizeof(slot), MADV_DONTNEED);
    return true;
  }

  std::array<std::atomic<std::uint64_t>, filter_size / 64> filter_{};  // A bit for each count.
  std::array<std::uint8_t, filter_size> counts_{};  // How many blocks have that position.
  pthread_mutex_t mutex_{};
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<slot*> first_ = nullptr;
  std::atomic<std::size_t> capacity_ = 0;
  std::size_t size_ = 0;
};

}  // namespace opcore::hook
