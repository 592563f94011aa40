#pragma once

#include <cstdint>
#include <string>

namespace opcore {

/// How an event's stacks were taken. The numbers are stored in recordings.
enum class stack_method : std::uint8_t {
  none = 0,            ///< Samples have only their own address.
  unwound = 1,         ///< A stack is whole unless it is marked as truncated.
  frame_pointers = 2,  ///< Callers of functions without a frame pointer may be missing.
  imported = 3,        ///< Another tool made them, and did not say how.
  arcs = 4,            ///< Samples have only their own address, and the catalog has `arcs`.
};

/// What a sample's weight measures. The numbers are stored in recordings.
enum class weight_unit : std::uint8_t { count = 0, nanoseconds = 1, bytes = 2 };

/// What was sampled. Samples of different events are never added together.
struct event {
  std::string name{};
  std::string description{};
  weight_unit unit = weight_unit::count;
  std::uint64_t period = 0;     ///< Events per sample; 0 if the kernel varied it.
  std::uint64_t frequency = 0;  ///< Samples per second of CPU time, if that was asked for.
  std::uint64_t unit_mask = 0;
  bool samples_kernel = true;
  bool samples_user = true;
  stack_method stacks = stack_method::none;
  /// False if only weights are known, as for measured times. Its samples then have a count of 0.
  bool is_sampled = true;
  /// Each weight is an estimate that comes with its variance, as those of `operf --heap` do.
  bool states_error = false;

  [[nodiscard]] bool is_clock() const { return unit == weight_unit::nanoseconds; }

  friend bool operator==(const event&, const event&) = default;
};

namespace detail {
/// Whether its counts are draws, which measure it and have a sampling error. In a heap profile they
/// are objects.
inline bool counts_samples(const event& of) {
  return of.is_sampled && of.unit != weight_unit::bytes;
}

inline bool has_known_error(const event& of) { return counts_samples(of) || of.states_error; }
}  // namespace detail
}  // namespace opcore
