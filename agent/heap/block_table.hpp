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
  /// For every call of `free`. It takes no lock, and is true for all sampled blocks and few others.
  [[nodiscard]] bool may_hold(const void* block) const {
    return filter_[filter_position(address_of(block))].load(std::memory_order_relaxed) != 0;
  }

  /// The block must not be in the table, and its number not 0. False if there is no memory for it.
  bool insert(const void* block, std::uint64_t number) {
    ::pthread_mutex_lock(&mutex_);
    const bool has_room = 2 * size_ < capacity_ || grow();
    if (has_room) {
      slots_[find(address_of(block))] = {address_of(block), number};
      ++size_;
      count(address_of(block), 1);
    }
    ::pthread_mutex_unlock(&mutex_);
    return has_room;
  }

  /// The block's number; 0 if it was not in the table.
  std::uint64_t remove(const void* block) {
    if (!may_hold(block)) return 0;
    ::pthread_mutex_lock(&mutex_);
    const std::size_t position = find(address_of(block));
    const std::uint64_t number = slots_[position].number;
    if (number != 0) {
      close_gap(position);
      --size_;
      count(address_of(block), -1);
    }
    ::pthread_mutex_unlock(&mutex_);
    return number;
  }

 private:
  static constexpr std::size_t filter_size = 65536;

  struct slot {
    std::uintptr_t address;
    std::uint64_t number;
  };

  static std::uintptr_t address_of(const void* block) {
    return reinterpret_cast<std::uintptr_t>(block);
  }

  /// Neighbours in the heap share a cache line here.
  static std::size_t filter_position(std::uintptr_t address) {
    return (address >> 4U ^ address >> 20U) % filter_size;
  }

  /// A count that has reached its limit stays there.
  void count(std::uintptr_t address, int change) {
    std::atomic<std::uint8_t>& blocks = filter_[filter_position(address)];
    if (const std::uint8_t before = blocks.load(std::memory_order_relaxed); before != UINT8_MAX)
      blocks.store(static_cast<std::uint8_t>(before + change), std::memory_order_relaxed);
  }

  [[nodiscard]] std::size_t wrapped(std::size_t position) const {
    return position & (capacity_ - 1);
  }
  [[nodiscard]] std::size_t home_of(std::uintptr_t address) const {
    return wrapped(address * 0x9e3779b97f4a7c15U >> 28U);
  }

  /// Its slot, or the empty one where it belongs (linear probing).
  [[nodiscard]] std::size_t find(std::uintptr_t address) const {
    std::size_t position = home_of(address);
    while (slots_[position].number != 0 && slots_[position].address != address)
      position = wrapped(position + 1);
    return position;
  }

  void close_gap(std::size_t gap) {
    for (std::size_t next = wrapped(gap + 1); slots_[next].number != 0; next = wrapped(next + 1)) {
      if (wrapped(next - home_of(slots_[next].address)) < wrapped(next - gap)) continue;
      slots_[gap] = slots_[next];
      gap = next;
    }
    slots_[gap] = {};
  }

  bool grow() {
    const std::size_t old_capacity = capacity_;
    const std::size_t capacity = old_capacity != 0 ? 2 * old_capacity : 4096;
    void* memory = ::mmap(nullptr, capacity * sizeof(slot), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    ::madvise(memory, capacity * sizeof(slot), MADV_DONTFORK);
    slot* old = slots_;
    slots_ = static_cast<slot*>(memory);
    capacity_ = capacity;
    for (std::size_t i = 0; i < old_capacity; ++i)
      if (old[i].number != 0) slots_[find(old[i].address)] = old[i];
    if (old != nullptr) ::munmap(old, old_capacity * sizeof(slot));
    return true;
  }

  std::array<std::atomic<std::uint8_t>, filter_size> filter_{};  // How many blocks hash there.
  pthread_mutex_t mutex_{};
  slot* slots_ = nullptr;
  std::size_t capacity_ = 0;  // A power of two.
  std::size_t size_ = 0;
};

}  // namespace opcore::hook
