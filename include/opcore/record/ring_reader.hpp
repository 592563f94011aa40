#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <opcore/base/duration.hpp>
#include <opcore/perf/event_table.hpp>
#include <opcore/perf/record_queue.hpp>
#include <opcore/record/ring.hpp>
#include <thread>

namespace opcore::detail {

/// Empties the rings on a thread of its own, so that reading a large binary never stalls them.
class ring_reader {
 public:
  /// One pass over all rings.
  struct round {
    std::string records;
    /// Taken before the pass. Whatever a record up to this time depends on had been written by
    /// then.
    std::uint64_t complete_until = 0;
    std::uint64_t shed_stacks = 0;
    std::uint64_t shed_samples = 0;
  };

  ring_reader(ring_set& rings, event_table& events)
      : rings_{rings}, events_{events}, thread_{[this] { run(); }} {}
  ring_reader(const ring_reader&) = delete;
  ring_reader& operator=(const ring_reader&) = delete;
  ~ring_reader() { stop(); }

  /// Readable while rounds are waiting.
  [[nodiscard]] int descriptor() const { return ready_.descriptor(); }

  std::vector<round> take() {
    eventfd_t ignored = 0;
    ::eventfd_read(ready_.descriptor(), &ignored);
    const std::scoped_lock lock{mutex_};
    backlog_ = 0;
    return std::exchange(waiting_, {});
  }

  /// Makes one last pass.
  void stop() {
    ::eventfd_write(stop_.descriptor(), 1);
    if (thread_.joinable()) thread_.join();
  }

 private:
  // When the recorder falls behind, stacks go first, then samples, and mappings never.
  static constexpr std::size_t shed_stacks_above = std::size_t{48} << 20U;
  static constexpr std::size_t shed_samples_above = std::size_t{64} << 20U;

  void run() {
    constexpr int longest_wait_ms = 50;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::vector<pollfd> watched{{stop_.descriptor(), POLLIN, 0}};
    for (const auto& cpu : rings_.cpus)
      for (const auto* each : {&cpu.samples, &cpu.mappings})
        watched.push_back({(*each)->descriptor(), POLLIN, 0});
    while (watched.front().revents == 0) {
      ::poll(watched.data(), watched.size(), longest_wait_ms);
      drain();
    }
  }

  void drain() {
    round next{{}, now()};
    for (const auto& cpu : rings_.cpus)
      cpu.samples->drain([&](record raw) { add_sample(raw, next); });
    // Last, so that the mappings of every sample above are in this round.
    for (const auto& cpu : rings_.cpus)
      cpu.mappings->drain([&](record raw) { next.records += raw.whole(); });
    const bool is_idle = next.records.empty() && next.shed_samples == 0;
    if (std::exchange(was_idle_, is_idle) && is_idle) return;
    const std::scoped_lock lock{mutex_};
    backlog_ += next.records.size();
    waiting_.push_back(std::move(next));
    ::eventfd_write(ready_.descriptor(), 1);
  }

  void add_sample(record raw, round& into) try {
    const event_table::entry* writer =
        raw.type() == PERF_RECORD_SAMPLE ? events_.writer_of(raw) : nullptr;
    const std::size_t backlog = backlog_ + into.records.size();
    if (writer != nullptr && backlog > shed_samples_above) {
      ++into.shed_samples;
    } else if (writer != nullptr && writer->attr.sample_stack_user != 0) {
      const bool sheds = backlog > shed_stacks_above;
      into.shed_stacks += sheds ? 1 : 0;
      into.records.append(scratch_.data(),
                          copy_compacted(raw, decode_sample(raw, writer->attr, true),
                                         sheds ? 0 : raw.size(), scratch_.data()));
    } else {
      into.records += raw.whole();
    }
  } catch (const malformed&) {
    into.records += raw.whole();  // It is counted when it is decoded again.
  }

  ring_set& rings_;
  event_table& events_;
  file ready_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  file stop_{::eventfd(0, EFD_CLOEXEC)};
  std::string scratch_ = std::string(65536, '\0');
  bool was_idle_ = true;
  std::mutex mutex_;
  std::vector<round> waiting_;
  std::atomic<std::size_t> backlog_ = 0;
  std::thread thread_;
};

}  // namespace opcore::detail
