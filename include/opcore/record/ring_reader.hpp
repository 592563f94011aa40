#pragma once

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <atomic>
#include <mutex>
#include <opcore/base/duration.hpp>
#include <opcore/base/threads.hpp>
#include <opcore/perf/event_table.hpp>
#include <opcore/perf/sample_record.hpp>
#include <opcore/record/ring.hpp>
#include <opcore/record/thread_poller.hpp>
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
    std::map<event_table::purpose, std::uint64_t> shed{};
    std::vector<thread_reading> readings{};
  };

  /// `poller` may be null. It is told of each context switch.
  ring_reader(ring_set& rings, event_table& events, thread_poller* poller)
      : rings_{rings}, events_{events}, poller_{poller}, thread_{[this] { run(); }} {}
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

  /// A buffer that is used again needs no new pages.
  void give_back(std::string buffer) {
    constexpr std::size_t largest = std::size_t{4} << 20U;
    const std::scoped_lock lock{mutex_};
    if (buffer.capacity() > spare_.capacity() && buffer.capacity() <= largest) spare_.swap(buffer);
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
    const int longest_wait_ms = poller_ != nullptr ? 2 : 50;
    block_signals();
    // Where it is allowed, so that a busy machine cannot starve this thread.
    ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), -10);
    std::vector<pollfd> watched{{stop_.descriptor(), POLLIN, 0}};
    for (const auto& cpu : rings_.cpus)
      for (const auto* each : {&cpu.samples, &cpu.mappings, &cpu.exact})
        if (*each) watched.push_back({(*each)->descriptor(), POLLIN, 0});
    while (watched.front().revents == 0) {
      ::poll(watched.data(), watched.size(), longest_wait_ms);
      drain(watched.front().revents != 0);
    }
  }

  std::string take_buffer() {
    const std::scoped_lock lock{mutex_};
    spare_.clear();
    spare_.reserve(256);  // Never inside the string itself, where records would move with it.
    return std::exchange(spare_, {});
  }

  void drain(bool is_last) {
    round next{take_buffer(), now()};
    for (const auto& cpu : rings_.cpus)
      for (const auto* each : {&cpu.samples, &cpu.exact})
        if (*each) (*each)->drain([&](record raw) { add(raw, next); });
    // Last, so that the mappings of every sample above are in this round.
    for (const auto& cpu : rings_.cpus)
      cpu.mappings->drain([&](record raw) { next.records += raw.whole(); });
    if (poller_ != nullptr && backlog_ < shed_stacks_above) next.readings = poller_->read();
    const bool is_idle = next.records.empty() && next.shed.empty() && next.readings.empty();
    // Time must be seen to pass even when nothing happens, since threads may be waiting.
    if (std::exchange(was_idle_, is_idle) && is_idle && !is_last &&
        next.complete_until < last_round_ + 200'000'000)
      return give_back(std::move(next.records));
    last_round_ = next.complete_until;
    const std::scoped_lock lock{mutex_};
    backlog_ += next.records.size();
    for (const thread_reading& each : next.readings) backlog_ += each.memory.capacity();
    waiting_.push_back(std::move(next));
    ::eventfd_write(ready_.descriptor(), 1);
  }

  void add(record raw, round& into) try {
    if (poller_ != nullptr && raw.type() == PERF_RECORD_SWITCH) {
      byte_cursor in{raw.body()};
      const auto ids = in.read<std::array<std::int32_t, 2>>();
      poller_->note_switch(ids[0], ids[1], state_after_switch(raw), in.u64());
    }
    const event_table::entry* writer =
        raw.type() == PERF_RECORD_SAMPLE ? events_.writer_of(raw) : nullptr;
    const std::size_t backlog = backlog_ + into.records.size();
    if (writer != nullptr && backlog > shed_samples_above) {
      ++into.shed[writer->serves];
    } else if (writer != nullptr && writer->attr.sample_stack_user != 0) {
      const bool sheds =
          backlog > shed_stacks_above && writer->serves != event_table::purpose::probe;
      into.shed_stacks += sheds ? 1 : 0;
      append_compacted(into.records, raw, decode_sample(raw, writer->attr, true),
                       sheds ? 0 : raw.size());
    } else {
      into.records += raw.whole();
    }
  } catch (const malformed&) {
    into.records += raw.whole();  // It is counted when it is decoded again.
  }

  ring_set& rings_;
  event_table& events_;
  thread_poller* poller_;
  std::uint64_t last_round_ = 0;
  file ready_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  file stop_{::eventfd(0, EFD_CLOEXEC)};

  bool was_idle_ = true;
  std::mutex mutex_;
  std::vector<round> waiting_;
  std::string spare_;
  std::atomic<std::size_t> backlog_ = 0;
  std::thread thread_;
};

}  // namespace opcore::detail
