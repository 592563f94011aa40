#pragma once

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <vector>

// How the memory that a user may lock is shared out among the ring buffers.
namespace opcore::detail {

inline std::size_t page_size() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

/// Bytes for one CPU.
struct ring_sizes {
  std::size_t samples = 0;
  std::size_t mappings = 0;
  std::size_t exact = 0;       ///< 0 if nothing is counted exactly.
  std::size_t exit_times = 0;  ///< May be 0, as may the next.
  std::size_t reserve = 0;
};

struct ring_request {
  std::vector<int> cpus{};
  ring_sizes wanted{};
  /// The CPUs that the program may run on, if those are not all.
  std::vector<int> favoured{};
  /// A ring of samples that is this large holds whole stack copies.
  std::size_t enough_for_stacks = 0;
};

/// The sizes by CPU.
class ring_plan {
 public:
  /// Empty if not even the smallest rings fit in `budget`.
  ring_plan(const ring_request& request, std::uint64_t budget) : budget_{budget} {
    const ring_sizes& wanted = request.wanted;
    const std::size_t cap = size_equally(request);
    if (cap == 0) return;
    add_if_room(&ring_sizes::exit_times, std::min(wanted.exit_times, cap / 16));
    // A small reserve comes before larger stack copies, and a large one after them.
    add_if_room(&ring_sizes::reserve, std::min(wanted.reserve, smallest / 2));
    while (double_favoured(request)) continue;
    add_if_room(&ring_sizes::reserve, wanted.reserve);
  }

  /// Each ring also has a page for its header.
  [[nodiscard]] std::uint64_t total() const {
    std::uint64_t sum = 0;
    for (const auto& [cpu, each] : sizes)
      for (const std::size_t size :
           {each.samples, each.mappings, each.exact, each.exit_times, each.reserve})
        sum += size != 0 ? size + page_ : 0;
    return sum;
  }

  std::map<int, ring_sizes> sizes;

 private:
  static constexpr std::size_t smallest = std::size_t{128} * 1024;

  /// Halves the rings that each CPU must have until they fit. Gives the largest size, or 0.
  std::size_t size_equally(const ring_request& request) {
    constexpr std::size_t most_in_all = std::size_t{512} << 20U;
    const ring_sizes& wanted = request.wanted;
    const auto fitted = [](std::size_t size, std::size_t most, std::size_t least) {
      return std::max(std::min(std::bit_ceil(size), most), least);
    };
    const std::size_t enough =
        std::bit_ceil(std::max({wanted.samples, 8 * wanted.mappings, 4 * wanted.exact}));
    for (std::size_t cap = std::bit_floor(
             std::max(std::min(most_in_all / request.cpus.size(), enough), smallest));
         cap >= smallest; cap /= 2) {
      for (const int cpu : request.cpus)
        sizes[cpu] = {fitted(wanted.samples, cap, smallest),
                      fitted(wanted.mappings, cap / 8, smallest / 2),
                      wanted.exact != 0 ? fitted(wanted.exact, cap / 4, smallest / 2) : 0};
      if (total() <= budget_) return cap;
    }
    sizes.clear();
    return 0;
  }

  void add_if_room(std::size_t ring_sizes::*ring, std::size_t wanted) {
    for (std::size_t size = std::bit_floor(wanted);; size /= 2) {
      for (auto& each : sizes) each.second.*ring = size >= page_ ? size : 0;
      if (total() <= budget_) return;
    }
  }

  bool double_favoured(const ring_request& request) {
    const auto before = sizes;
    bool has_grown = false;
    for (const int cpu : request.favoured) {
      const auto found = sizes.find(cpu);
      if (found == sizes.end() || found->second.samples >= request.enough_for_stacks) continue;
      found->second.samples *= 2;
      has_grown = true;
    }
    if (total() <= budget_) return has_grown;
    sizes = before;
    return false;
  }

  std::uint64_t budget_;
  std::size_t page_ = page_size();
};

}  // namespace opcore::detail
