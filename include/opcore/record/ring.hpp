#pragma once

#include <sys/mman.h>

#include <memory>
#include <opcore/perf/record.hpp>
#include <opcore/record/perf_event.hpp>

namespace opcore::detail {

/// A buffer into which the kernel writes the records of one CPU. It belongs to an idle event on our
/// own process, so it outlives any thread that is being profiled.
class ring {
 public:
  /// `size` is a power of two. Null if we may not lock that much memory.
  static std::unique_ptr<ring> create(int cpu, std::size_t size, std::size_t wake_after) {
    perf_event_attr attr = basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.watermark = 1;
    attr.wakeup_watermark = static_cast<std::uint32_t>(wake_after);
    file owner = open_event(attr, 0, cpu);
    if (!owner) throw refusal(errno);
    void* memory = ::mmap(nullptr, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
                          owner.descriptor(), 0);
    return memory == MAP_FAILED ? nullptr : std::make_unique<ring>(std::move(owner), memory, size);
  }

  static std::size_t page_size() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

  ring(file owner, void* memory, std::size_t size)
      : owner_{std::move(owner)},
        control_{static_cast<perf_event_mmap_page*>(memory)},
        data_{static_cast<char*>(memory) + page_size()},
        size_{size} {}
  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;
  ~ring() { ::munmap(control_, page_size() + size_); }

  [[nodiscard]] int descriptor() const { return owner_.descriptor(); }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// How many more bytes the kernel can write.
  [[nodiscard]] std::size_t room() const {
    return size_ - (__atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE) - control_->data_tail);
  }

  /// Visits and frees each record that has been written.
  template <class Visit>
  void drain(Visit visit) {
    drain_while([&](record raw) {
      visit(raw);
      return true;
    });
  }

  /// The same until `take` returns false, which leaves that record in the ring.
  template <class Take>
  void drain_while(Take take) {
    const std::uint64_t head = __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
    for (std::uint64_t tail = control_->data_tail; tail < head;) {
      const std::size_t at = tail & (size_ - 1);
      record next{data_ + at};
      const std::size_t length = next.size() <= std::min(head - tail, size_) ? next.size() : 0;
      if (at + length > size_)
        next = record{
            joined_.assign(data_ + at, size_ - at).append(data_, at + length - size_).data()};
      if (length >= record::header_size && !take(next)) return;
      tail = length >= record::header_size ? tail + length : head;
      __atomic_store_n(&control_->data_tail, tail, __ATOMIC_RELEASE);
    }
  }

 private:
  file owner_;
  perf_event_mmap_page* control_;
  char* data_;
  std::size_t size_;
  std::string joined_;  // A record that wraps around the end.
};

/// Bytes for each CPU.
struct ring_sizes {
  std::size_t samples = 0;
  std::size_t mappings = 0;
  std::size_t exact = 0;       ///< 0 if nothing is counted exactly.
  std::size_t exit_times = 0;  ///< May be 0, as may the next.
  std::size_t reserve = 0;
};

/// Each CPU's rings. Mappings have their own, so that a flood of samples cannot cost us one, and so
/// have the probe hits and context switches that must add up.
struct ring_set {
  struct of_cpu {
    int cpu;
    std::unique_ptr<ring> samples;
    std::unique_ptr<ring> mappings;
    std::unique_ptr<ring> exact;  ///< May be null, as may the next two.
    std::unique_ptr<ring> exit_times{};
    std::unique_ptr<ring> reserve{};
  };
  std::vector<of_cpu> cpus;

  /// Halves the sizes until the limit on locked memory allows them.
  ring_set(const std::vector<int>& numbers, ring_sizes wanted) {
    constexpr std::size_t most_in_all = std::size_t{512} << 20U;
    const std::size_t enough =
        std::bit_ceil(std::max({wanted.samples, 8 * wanted.mappings, 4 * wanted.exact}));
    for (std::size_t cap =
             std::bit_floor(std::max(std::min(most_in_all / numbers.size(), enough), smallest));
         cap >= smallest; cap /= 2) {
      if (!allocate(numbers, wanted, cap)) continue;
      add_if_room(&of_cpu::exit_times, std::min(wanted.exit_times, cap / 16));
      add_if_room(&of_cpu::reserve, wanted.reserve);
      return;
    }
    throw error{
        "the limit on locked memory leaves no room for the sample buffers", "",
        "Stop other profilers, or raise it with: sudo sysctl kernel.perf_event_mlock_kb=8192"};
  }

  /// Null for a CPU that has been plugged in since.
  [[nodiscard]] const of_cpu* of(int cpu) const {
    const auto found = std::ranges::find(cpus, cpu, &of_cpu::cpu);
    return found != cpus.end() ? &*found : nullptr;
  }

 private:
  static constexpr std::size_t smallest = std::size_t{128} * 1024;

  /// For rings that get what the limit on locked memory has left. They never wake the reader.
  void add_if_room(std::unique_ptr<ring> of_cpu::*member, std::size_t wanted) {
    for (std::size_t size = std::bit_floor(wanted); size >= ring::page_size(); size /= 2) {
      const auto add = [&](of_cpu& to) {
        return !!(to.*member = ring::create(to.cpu, size, size));
      };
      if (std::ranges::all_of(cpus, add)) return;
      for (of_cpu& each : cpus) each.*member = nullptr;
    }
  }

  bool allocate(const std::vector<int>& numbers, ring_sizes wanted, std::size_t cap) {
    const auto fitted = [](std::size_t size, std::size_t most, std::size_t least) {
      return std::max(std::min(std::bit_ceil(size), most), least);
    };
    const std::size_t samples = fitted(wanted.samples, cap, smallest);
    const std::size_t mappings = fitted(wanted.mappings, cap / 8, smallest / 2);
    const std::size_t exact = fitted(wanted.exact, cap / 4, smallest / 2);
    cpus.clear();
    for (const int cpu : numbers) {
      // A mapping wakes us at once, because its file may not be there for long.
      cpus.push_back({cpu, ring::create(cpu, samples, samples / 4), ring::create(cpu, mappings, 1),
                      wanted.exact != 0 ? ring::create(cpu, exact, exact / 8) : nullptr});
      const of_cpu& made = cpus.back();
      if (!made.samples || !made.mappings || (wanted.exact != 0 && !made.exact)) return false;
    }
    return true;
  }
};

}  // namespace opcore::detail
