#pragma once

#include <sys/mman.h>

#include <memory>
#include <opcore/perf/record.hpp>
#include <opcore/record/capture/ring_plan.hpp>
#include <opcore/record/events/refusals.hpp>

namespace opcore::detail {

/// A buffer into which the kernel writes the records of one CPU. It belongs to an idle event on our
/// own process, so it outlives any thread that is being profiled.
class ring : boost::noncopyable {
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

  ring(file owner, void* memory, std::size_t size)
      : owner_{std::move(owner)},
        control_{static_cast<perf_event_mmap_page*>(memory)},
        data_{static_cast<char*>(memory) + page_size()},
        size_{size} {}
  ~ring() { ::munmap(control_, page_size() + size_); }

  [[nodiscard]] int descriptor() const { return owner_.descriptor(); }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// How many more bytes the kernel can write.
  [[nodiscard]] std::size_t room() const { return size_ - (head() - control_->data_tail); }

  [[nodiscard]] std::uint64_t head() const {
    return __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
  }

  /// For a second reader, on the ring's own CPU: visits the records from `position` on, drained or
  /// not, and moves it past them. If it has fallen far behind, they are passed over.
  template <class Visit>
  void peek(std::uint64_t& position, Visit visit) const {
    const std::uint64_t end = head();
    std::string joined;
    while (position < end && head() - position <= size_ / 2) {
      const auto next = record_at(position, end, joined);
      if (!next) break;
      position += next->size();
      visit(*next);
    }
    position = end;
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
    const std::uint64_t end = head();
    for (std::uint64_t tail = control_->data_tail; tail < end;) {
      const auto next = record_at(tail, end, joined_);
      if (next && !take(*next)) return;
      tail = next ? tail + next->size() : end;
      __atomic_store_n(&control_->data_tail, tail, __ATOMIC_RELEASE);
    }
  }

 private:
  /// Nothing if its size is impossible. One that wraps around the end is put together in `joined`.
  std::optional<record> record_at(std::uint64_t position, std::uint64_t end,
                                  std::string& joined) const {
    const std::size_t at = position & (size_ - 1);
    const std::size_t length = record{data_ + at}.size();
    if (length < record::header_size || length > std::min(end - position, size_))
      return std::nullopt;
    if (at + length <= size_) return record{data_ + at};
    return record{joined.assign(data_ + at, size_ - at).append(data_, at + length - size_).data()};
  }

  file owner_;
  perf_event_mmap_page* control_;
  char* data_;
  std::size_t size_;
  std::string joined_;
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

  ring_set() = default;

  /// The user's other profilers may have taken some of the memory, so this tries with ever less.
  explicit ring_set(const ring_request& request) {
    for (ring_plan plan{request, this_kernel().lockable_memory()}; !plan.sizes.empty();
         plan = {request, plan.total() - plan.total() / 8})
      if (allocate(plan)) return;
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
  bool allocate(const ring_plan& plan) {
    cpus.clear();
    bool has_all = true;
    for (auto next = plan.sizes.begin(); has_all && next != plan.sizes.end(); ++next) {
      const int cpu = next->first;
      const ring_sizes& size = next->second;
      const auto make = [&](std::size_t length, std::size_t wake_after) {
        auto made = length != 0 ? ring::create(cpu, length, wake_after) : nullptr;
        has_all = has_all && (made || length == 0);
        return made;
      };
      // A mapping wakes us at once, because its file may not be there for long. The last two never
      // do.
      cpus.push_back({cpu, make(size.samples, size.samples / 4), make(size.mappings, 1),
                      make(size.exact, size.exact / 8), make(size.exit_times, size.exit_times),
                      make(size.reserve, size.reserve)});
    }
    return has_all;
  }
};

}  // namespace opcore::detail
