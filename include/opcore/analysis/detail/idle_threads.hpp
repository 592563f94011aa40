#pragma once

#include <fmt/format.h>

#include <opcore/analysis/sample_view.hpp>

namespace opcore::detail {

/// Removes the time of threads that never ran, which would outweigh the waits of those that work,
/// and says so. If they are all that was chosen, they are what was asked for, and stay.
inline std::optional<notice> set_idle_threads_apart(std::vector<sample_view>& samples) {
  const auto is_idle = [](const sample_view& each) {
    return each.raw().state == thread_state::idle;
  };
  if (std::ranges::all_of(samples, is_idle)) return std::nullopt;
  std::uint64_t time = 0;
  for (const sample_view& each : samples) time += is_idle(each) ? each.amount().weight : 0;
  if (std::erase_if(samples, is_idle) == 0) return std::nullopt;
  return notice{fmt::format("{:.2f} s of threads that never ran during the recording is left out",
                            static_cast<double>(time) / 1e9),
                "--where state=idle shows where they wait, and --where 'state=*' counts them in."};
}

}  // namespace opcore::detail
