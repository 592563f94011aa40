#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <system_error>
#include <vector>

// Threads only ever speed work up. Where there can be none, the caller does it all.
namespace opcore::detail {

inline std::size_t usable_cores() {
  cpu_set_t allowed;
  // It fails only on a machine with more CPUs than the set holds.
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

/// For this thread, and those that it starts. Returns what was blocked before.
inline sigset_t block_signals() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  return before;
}

/// Runs `work` on a thread that takes no signals. The result is not valid if there is no other core
/// or no thread to be had.
template <class Work>
std::future<std::invoke_result_t<Work>> start_on_another_core(Work work) {
  std::future<std::invoke_result_t<Work>> started;
  if (usable_cores() == 1) return started;
  const sigset_t before = block_signals();
  try {
    started = std::async(std::launch::async, std::move(work));
  } catch (const std::system_error&) {
    // A limit on processes or memory.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

/// Calls `work(i)` once for each `i` below `count`, on all cores.
template <class Work>
void in_parallel(std::size_t count, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(count, usable_cores()))
    others.push_back(start_on_another_core(take_turns));
  take_turns();
  for (std::future<void>& each : others)
    if (each.valid()) each.get();
}

}  // namespace opcore::detail
