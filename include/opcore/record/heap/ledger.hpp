#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <map>
#include <opcore/base/lookup.hpp>
#include <opcore/model/event.hpp>
#include <opcore/model/sample.hpp>
#include <random>

namespace opcore::detail::heap {

/// The events of a heap profile, in the order of their ids.
enum class measure : std::uint8_t { allocated, at_peak, at_end };

/// `interval` is 0 if it varies.
inline std::vector<event> heap_events(std::uint64_t interval) {
  const auto describe = [&](const char* name, const char* description) {
    return event{.name = name,
                 .description = description,
                 .unit = weight_unit::bytes,
                 .period = interval,
                 .samples_kernel = false,
                 .stacks = stack_method::unwound,
                 .states_error = true};
  };
  return {describe("alloc_space", "Bytes allocated"),
          describe("peak_space", "Bytes live when the heap was largest"),
          describe("inuse_space", "Bytes live at the end")};
}

/// Follows the sampled blocks from allocation to free, and makes estimates of all blocks from them.
///
/// A block that had the chance p of being sampled stands for 1/p blocks (Horvitz and Thompson).
/// The highest value of such an estimate would overstate the peak, as it picks the moment of the
/// largest error. So the samples are split into two independent halves. Each finds the moment of
/// the peak, and the other says what was live then. A block that was sure to be sampled is in both.
class ledger {
 public:
  struct block {
    stack_id stack{};
    task_id task{};
    std::uint64_t time = 0;
    std::uint64_t size = 0;
    std::uint64_t interval = 1;
  };

  /// Estimates are appended to `out`.
  ledger(std::vector<sample>& out, std::uint64_t seed) : out_{out}, random_{seed} {}

  void allocate(std::int32_t pid, std::uint64_t number, const block& made) {
    free(pid, number);
    const double whole = chance(made, 1);
    emit(measure::allocated, made, 1 / whole, 1 - whole);
    // Two samplers of half the rate would have taken the same blocks. Which of them has this one?
    const double half = chance(made, 2);
    const double drawn = uniform() * whole;
    const entry added{made, ++serial_, {drawn < half, drawn < half * half || drawn >= half}};
    live_[pid].emplace(number, added);
    count(added, 1);
    for (part& each : halves_) {
      if (each.live <= each.highest) continue;
      each.highest = each.live;
      each.peak = serial_;
      each.freed_since_peak.clear();
    }
  }

  void free(std::int32_t pid, std::uint64_t number) {
    auto* blocks = find_value(live_, pid);
    if (const entry* found = blocks != nullptr ? find_value(*blocks, number) : nullptr) {
      retire(*found);
      blocks->erase(number);
    }
  }

  /// With `counts`, its blocks were live at the end. Otherwise they are only gone.
  void end_process(std::int32_t pid, bool counts) {
    const auto ended = live_.extract(pid);
    if (!ended) return;
    std::vector<entry> blocks;
    for (const auto& each : ended.mapped()) blocks.push_back(each.second);
    std::ranges::sort(blocks, {}, &entry::serial);
    for (const entry& each : blocks) {
      const double whole = chance(each.made, 1);
      if (counts) emit(measure::at_end, each.made, 1 / whole, 1 - whole);
      retire(each);
    }
  }

  /// Ends all processes, and with `counts` gives the peak.
  void finish(bool counts) {
    while (!live_.empty()) end_process(live_.begin()->first, counts);
    if (!counts) return;
    std::map<std::uint64_t, std::pair<const block*, int>> votes;  // By serial.
    for (const part& half : halves_)
      for (const entry& each : half.freed_since_peak) {
        auto& [made, count] = votes[each.serial];
        made = &each.made;
        ++count;
      }
    for (const auto& [serial, vote] : votes) {
      const double half = chance(*vote.first, 2);
      emit(measure::at_peak, *vote.first, vote.second / (2 * half), (1 - half) / vote.second);
    }
  }

  [[nodiscard]] bool has_estimates(measure of) const { return has_estimates_.at(index(of)); }

  [[nodiscard]] std::uint64_t live_bytes() const {
    return static_cast<std::uint64_t>(std::llround(std::clamp(live_bytes_, 0.0, 0x1p62)));
  }

 private:
  struct entry {
    block made;
    std::uint64_t serial = 0;
    std::array<bool, 2> is_in{};  ///< Each of the halves.
  };

  struct part {
    double live = 0;
    double highest = 0;
    std::uint64_t peak = 0;  ///< The serial of the block that reached it.
    /// The other half's blocks that were live then, and no longer are.
    std::vector<entry> freed_since_peak;
  };

  /// That of being taken by one of so many samplers that share the rate.
  static double chance(const block& of, double samplers) {
    if (of.interval == 1) return 1;
    return -std::expm1(-static_cast<double>(of.size) / static_cast<double>(of.interval) / samplers);
  }

  double uniform() { return std::uniform_real_distribution{}(random_); }

  void count(const entry& changed, double sign) {
    const double size = sign * static_cast<double>(changed.made.size);
    live_bytes_ += size / chance(changed.made, 1);
    for (std::size_t i = 0; i < 2; ++i)
      if (changed.is_in.at(i)) halves_.at(i).live += size / chance(changed.made, 2);
  }

  void retire(const entry& gone) {
    count(gone, -1);
    for (std::size_t i = 0; i < 2; ++i)
      if (gone.serial <= halves_.at(i).peak && gone.is_in.at(1 - i))
        halves_.at(i).freed_since_peak.push_back(gone);
  }

  /// Parts of an object are rounded at random, which keeps their sum unbiased.
  void emit(measure of, const block& made, double objects, double relative_variance) {
    has_estimates_.at(index(of)) = true;
    out_.push_back({.stack = made.stack,
                    .task = made.task,
                    .event = event_id(of),
                    .time = made.time,
                    .count = static_cast<std::uint64_t>(objects + uniform()),
                    .weight = static_cast<std::uint64_t>(
                        std::llround(objects * static_cast<double>(made.size))),
                    .precision = precision_of(relative_variance)});
  }

  std::vector<sample>& out_;
  std::mt19937_64 random_;
  std::map<std::int32_t, boost::unordered_flat_map<std::uint64_t, entry>> live_;
  double live_bytes_ = 0;
  std::array<part, 2> halves_;
  std::uint64_t serial_ = 0;
  std::array<bool, 3> has_estimates_{};
};

}  // namespace opcore::detail::heap
