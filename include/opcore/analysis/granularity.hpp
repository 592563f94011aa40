#pragma once

#include <chrono>

namespace opcore {

/// Whether an inlined function is a frame of its own, or part of the function that holds it.
enum class inlined_frames : std::uint8_t { hidden, shown };

/// Which names the writers give functions. By default they are short where people read them: on a
/// terminal, in HTML, SVG and Markdown, and in the text of trees and comparisons.
enum class name_length : std::uint8_t { by_reader, shortened, whole };

/// Which samples a dataset keeps apart. It adds up the others, which saves memory and time. Event,
/// mode, state, waker, program, thread name and sampled instruction are always kept apart. A key, a
/// filter or a report that needs something else which was not kept throws.
struct granularity {
  bool stacks = true;
  bool threads = true;
  bool cpus = true;
  bool hosts = true;  ///< And cgroups. `threads` implies it.
  bool cmdlines = true;
  /// False makes a binary one wherever it was installed, and a function one in all its builds, with
  /// the address that it has in the first.
  bool builds = true;
  bool times = false;  ///< Each sample keeps its own, so memory grows with the samples.
  std::chrono::nanoseconds interval{};  ///< Slices of time, across which waits are split.
  bool on_calendar = false;             ///< Slices start at multiples of `interval` since 1970.
  /// False leaves out the threads of a `--wall` recording that never ran, with a warning.
  bool idle_threads = false;
  bool lines = false;  ///< Only a hint, to read debug information early and on all cores.

  /// For a flat table of functions.
  static constexpr granularity flat() { return {false, false, false, false, false}; }
  /// For a report on stacks that does not tell threads or CPUs apart.
  static constexpr granularity only_stacks() { return {true, false, false, false, false}; }
};

}  // namespace opcore
