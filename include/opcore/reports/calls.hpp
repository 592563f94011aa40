#pragma once

#include <bit>
#include <opcore/analysis/dataset.hpp>

namespace opcore {

/// How often some calls were made, and how long they took. Times are in nanoseconds.
class call_times {
 public:
  void add(const detail::call_group& more) {
    calls += more.calls;
    if (!more.is_timed || more.calls == 0) return;
    timed += more.calls;
    total += more.total - std::min(more.total, more.recursive);
    longest = std::max(longest, more.longest);
    sum_ += more.total;
    by_duration_[more.total / more.calls] += more.calls;
  }

  [[nodiscard]] std::uint64_t mean() const { return sum_ / std::max<std::uint64_t>(timed, 1); }

  /// The shortest duration that `percent` of the timed calls did not exceed, to within 3%.
  [[nodiscard]] std::uint64_t percentile(std::uint64_t percent) const {
    const std::uint64_t rank = (timed * percent + 99) / 100;
    std::uint64_t passed = 0;
    for (const auto& [duration, count] : by_duration_)
      if (rank < timed && (passed += count) >= rank) return std::min(duration, longest);
    return longest;
  }

  struct band {
    std::uint64_t from = 0;
    std::uint64_t below = 0;
    std::uint64_t calls = 0;
  };

  /// A band for each power of two, from the shortest call's to the longest one's.
  [[nodiscard]] std::vector<band> histogram() const {
    std::vector<band> bands;
    const auto band_from = [](std::uint64_t from) {
      return band{from,
                  from >> 63U != 0 ? ~std::uint64_t{0} : std::max<std::uint64_t>(2 * from, 1)};
    };
    for (const auto& [duration, count] : by_duration_) {
      if (bands.empty()) bands.push_back(band_from(std::bit_floor(duration)));
      while (bands.back().from < std::bit_floor(duration))
        bands.push_back(band_from(bands.back().below));
      bands.back().calls += count;
    }
    return bands;
  }

  std::uint64_t calls = 0;
  std::uint64_t timed = 0;  ///< Those whose end was seen.
  std::uint64_t total = 0;  ///< Recursion counts once.
  std::uint64_t longest = 0;

 private:
  std::uint64_t sum_ = 0;
  std::map<std::uint64_t, std::uint64_t> by_duration_;
};

/// The calls of one probed function, or the hits of one USDT marker.
struct probed_function {
  std::string symbol{};
  std::string image{};
  bool is_marker = false;
  std::vector<std::string> labels{};  ///< One for each of `call_summary::keys`.
  call_times times{};
  std::map<std::string, call_times> callers{};
};

/// What `opreport --probes` shows.
struct call_summary {
  std::vector<std::string> keys;
  std::vector<probed_function> rows;  ///< The greatest total first.
  bool is_exact = false;              ///< Otherwise the counts are lower bounds.
  std::vector<notice> warnings;       ///< Everything that weakens the figures.
};

/// The calls that `operf --probe` counted: a row for each function, and for each value of `keys`,
/// such as "caller" or "tid". Throws if the profile has none.
OPCORE_API call_summary probed_calls(const dataset& data,
                                     const std::vector<std::string>& keys = {});

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/reports/detail/calls_impl.hpp>
#endif
