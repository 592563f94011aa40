#pragma once

#include <fcntl.h>

#include <opcore/perf/sample_record.hpp>
#include <opcore/record/capture/prompt_thread.hpp>
#include <opcore/record/capture/ring.hpp>
#include <opcore/record/runtimes/python_stacks.hpp>
#include <thread>

namespace opcore::detail {

/// Reads a Python thread's frames at the moment of each sample on one CPU.
///
/// Those frames are on the heap, and the next call reuses their place, so a late read is no better
/// than chance. This thread is pinned to the CPU, and each sample sends it a signal. The scheduler
/// then lets it run before the sampled thread does again. When that has not happened, the delay
/// shows it, and nothing is read.
class python_watcher : boost::noncopyable {
 public:
  /// An open event that writes samples with stacks to the CPU's ring.
  struct sampler {
    int descriptor = -1;
    std::uint64_t id = 0;
    const perf_event_attr* attr = nullptr;
  };

  /// Throws `std::system_error` if there can be no thread.
  python_watcher(int cpu, const ring& samples, std::vector<sampler> samplers, python_stacks& stacks)
      : cpu_{cpu}, ring_{samples}, samplers_{std::move(samplers)}, stacks_{stacks} {
    std::ranges::sort(samplers_, {}, &sampler::id);
    const sigset_t before = block_signals();
    const std::shared_ptr<void> restore{
        nullptr, [&](void*) { pthread_sigmask(SIG_SETMASK, &before, nullptr); }};
    thread_ = std::thread{[this] { run(); }};
  }

  ~python_watcher() {
    is_stopping_ = true;
    ::pthread_kill(thread_.native_handle(), SIGIO);
    thread_.join();
  }

 private:
  // Nanoseconds from a sample to our turn. If the scheduler does not switch at once, it does so at
  // some later tick.
  static constexpr std::uint64_t usual_prompt_delay = 100'000;
  static constexpr std::uint64_t longest_prompt_delay = 1'000'000;
  static constexpr std::uint64_t longest_in_kernel = 20'000'000;

  void run() {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(static_cast<std::size_t>(cpu_), &only);
    if (::sched_setaffinity(0, sizeof only, &only) != 0) return;
    // Where it is allowed. Then no kernel makes us wait.
    if (const sched_param lowest{1}; ::sched_setscheduler(0, SCHED_FIFO, &lowest) != 0)
      ask_to_run_promptly();
    sigset_t wake_up;
    sigemptyset(&wake_up);
    sigaddset(&wake_up, SIGIO);
    std::uint64_t position = ring_.head();
    subscribe(true);
    while (!is_stopping_) {
      ::sigwaitinfo(&wake_up, nullptr);
      const std::uint64_t woken = now();
      // It is moved if its CPU goes offline.
      if (::sched_getcpu() != cpu_ && ::sched_setaffinity(0, sizeof only, &only) != 0) continue;
      ring_.peek(position, [&](record raw) { look_at(raw, woken); });
    }
    subscribe(false);
  }

  void subscribe(bool is_on) const {
    const f_owner_ex owner{F_OWNER_TID, ::gettid()};
    for (const sampler& each : samplers_) {
      if (is_on) ::fcntl(each.descriptor, F_SETOWN_EX, &owner);
      ::fcntl(each.descriptor, F_SETFL, is_on ? O_ASYNC : 0);
    }
  }

  void look_at(record raw, std::uint64_t woken) try {
    if (raw.type() != PERF_RECORD_SAMPLE) return;
    const std::uint64_t id = byte_cursor{raw.body()}.u64();
    const auto writer = std::ranges::lower_bound(samplers_, id, {}, &sampler::id);
    if (writer == samplers_.end() || writer->id != id) return;
    const sample_record sampled = decode_sample(raw, *writer->attr, true);
    const std::uint64_t delay = excess(woken, sampled.user.time);
    if (is_prompt(delay)) {
      stacks_.read_for(sampled.user, python_stacks::stillness::preempted);
    } else if (raw.cpu_mode() == PERF_RECORD_MISC_KERNEL && delay < longest_in_kernel) {
      stacks_.read_for(sampled.user, python_stacks::stillness::in_kernel);
    }
  } catch (const malformed&) {
    // The ring's reader counts it.
  }

  /// On a slow machine, such as an emulated one, even the shortest delay is long.
  bool is_prompt(std::uint64_t delay) {
    constexpr std::uint64_t enough_to_tell = 20;
    if (delay != 0) shortest_delay_ = std::min(shortest_delay_, delay);
    const std::uint64_t usual = ++delays_ < enough_to_tell ? 0 : 4 * shortest_delay_;
    return delay < std::clamp(usual, usual_prompt_delay, longest_prompt_delay);
  }

  int cpu_;
  const ring& ring_;
  std::vector<sampler> samplers_;
  python_stacks& stacks_;
  std::uint64_t shortest_delay_ = longest_prompt_delay;
  std::uint64_t delays_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace opcore::detail
