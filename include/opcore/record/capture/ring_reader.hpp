#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <boost/core/noncopyable.hpp>
#include <mutex>
#include <opcore/base/duration.hpp>
#include <opcore/base/threads.hpp>
#include <opcore/perf/event_table.hpp>
#include <opcore/perf/sample_record.hpp>
#include <opcore/record/capture/early_files.hpp>
#include <opcore/record/capture/exec_arguments.hpp>
#include <opcore/record/capture/reserve_samples.hpp>
#include <opcore/record/runtimes/python_capture.hpp>
#include <opcore/record/wall/thread_poller.hpp>
#include <thread>

namespace opcore::detail {

/// Empties the rings on a thread of its own, so that reading a large binary never stalls them.
class ring_reader : boost::noncopyable {
 public:
  /// One pass over all rings.
  struct round {
    std::vector<std::string> blocks{};  ///< Of records.
    std::size_t size = 0;               ///< Of all those.
    /// Taken before the pass. Whatever a record up to this time depends on had been written by
    /// then.
    std::uint64_t complete_until = 0;
    std::uint64_t shed_stacks = 0;
    std::uint64_t replaced = 0;  ///< Lost samples for which the reserve had others.
    std::map<event_table::purpose, std::uint64_t> shed{};
    std::vector<exec_arguments::reading> arguments{};
    std::vector<thread_reading> readings{};
    std::vector<early_file> files{};
  };

  /// How soon a round comes when nothing happens.
  enum class pace : std::uint8_t { usual, prompt };

  /// `poller` is told of each context switch, and `python` of new processes. Both may be null.
  ring_reader(ring_set& rings, event_table& events, thread_poller* poller,
              python_capture* python = nullptr)
      : rings_{rings}, events_{events}, poller_{poller}, python_{python}, thread_{[this] {
          run();
        }} {}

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
  void give_back(std::vector<std::string> blocks) {
    constexpr std::size_t most_spares = 128;
    const std::scoped_lock lock{mutex_};
    for (std::string& each : blocks)
      if (each.capacity() >= block_size && spares_.size() < most_spares)
        spares_.push_back(std::move(each));
  }

  void read_arguments() { reads_arguments_ = true; }
  void set_pace(pace wanted) { pace_ = wanted; }

  /// Makes one last pass.
  void stop() {
    ::eventfd_write(stop_.descriptor(), 1);
    if (thread_.joinable()) thread_.join();
  }

 private:
  static constexpr std::size_t block_size = std::size_t{256} << 10U;
  // When the recorder falls behind, stacks go first, then samples, and mappings never.
  static constexpr std::size_t shed_stacks_above = std::size_t{48} << 20U;
  static constexpr std::size_t shed_samples_above = std::size_t{64} << 20U;

  void run() {
    block_signals();
    ask_to_run_promptly();
    std::vector<pollfd> watched{{stop_.descriptor(), POLLIN, 0}};
    for (const auto& cpu : rings_.cpus)
      for (const auto* each : {&cpu.mappings, &cpu.exact})
        if (*each) watched.push_back({(*each)->descriptor(), POLLIN, 0});
    const std::size_t without_samples = watched.size();
    for (const auto& cpu : rings_.cpus) watched.push_back({cpu.samples->descriptor(), POLLIN, 0});
    // What the first samples teach, such as which pages of a stack were never touched, helps only
    // those that are still to come.
    for (int early_wait_ms = 2; watched.front().revents == 0;
         early_wait_ms = std::min(early_wait_ms + 1, 50)) {
      const int longest_wait_ms = poller_ != nullptr || arguments_.is_waiting() ? 2
                                  : pace_ == pace::prompt || watches_python()   ? 10
                                                                                : 50;
      // Each sample that wakes a Python watcher would wake this thread too.
      ::poll(watched.data(), watches_python() ? without_samples : watched.size(),
             std::min(early_wait_ms, longest_wait_ms));
      drain(watched.front().revents != 0);
    }
  }

  [[nodiscard]] bool watches_python() const { return python_ != nullptr && python_->is_watching(); }

  /// Adds a record of up to `size` bytes, which `write(std::string&)` appends.
  template <class Write>
  void append(round& into, std::size_t size, Write write) {
    if (into.blocks.empty() || into.blocks.back().size() + size > block_size)
      into.blocks.push_back(take_block());
    const std::size_t before = into.blocks.back().size();
    write(into.blocks.back());
    into.size += into.blocks.back().size() - before;
  }

  void append(round& into, record raw) {
    append(into, raw.size(), [&](std::string& to) { to += raw.whole(); });
  }

  std::string take_block() {
    std::string block;
    if (const std::scoped_lock lock{mutex_}; !spares_.empty()) {
      block = std::move(spares_.back());
      spares_.pop_back();
    }
    block.clear();
    block.reserve(block_size);
    return block;
  }

  void drain(bool is_last) {
    const std::uint64_t lag = watches_python() && !is_last ? python_capture::reading_time : 0;
    round next{.complete_until = std::max(now() - lag, last_round_)};
    for (const auto& cpu : rings_.cpus) {
      drain_samples(cpu, next);
      if (cpu.exact) cpu.exact->drain([&](record raw) { add(raw, next); });
      // Two threads that exit at once on different CPUs may garble these.
      if (cpu.exit_times)
        cpu.exit_times->drain([&](record raw) {
          if (raw.type() == PERF_RECORD_READ || raw.type() == PERF_RECORD_LOST) append(next, raw);
        });
    }
    // Last, so that the mappings of every sample above are in this round.
    for (const auto& cpu : rings_.cpus)
      cpu.mappings->drain([&](record raw) { add_mapping(raw, next); });
    if (reads_arguments_) next.arguments = arguments_.read();
    if (poller_ != nullptr && backlog_ < shed_stacks_above) next.readings = poller_->read();
    const bool is_idle =
        next.size == 0 && next.shed.empty() && next.arguments.empty() && next.readings.empty();
    // Time must be seen to pass even when nothing happens, since threads may be waiting.
    if (std::exchange(was_idle_, is_idle) && is_idle && !is_last && pace_ == pace::usual &&
        next.complete_until < last_round_ + 200'000'000)
      return;
    last_round_ = next.complete_until;
    const std::scoped_lock lock{mutex_};
    backlog_ += next.size;
    for (const thread_reading& each : next.readings) backlog_ += each.memory.capacity();
    waiting_.push_back(std::move(next));
    ::eventfd_write(ready_.descriptor(), 1);
  }

  void add_mapping(record raw, round& into) {
    append(into, raw);
    if (raw.type() != PERF_RECORD_COMM && raw.type() != PERF_RECORD_MMAP2 &&
        raw.type() != PERF_RECORD_FORK)
      return;
    const perf_event_attr& writer = events_.entries().front().attr;
    const std::uint64_t time = event_table::time_of(raw, writer);
    if (reads_arguments_) arguments_.note(raw, time);
    if (python_ != nullptr) python_->note(raw, time, writer);
    if (auto opened = opener_.open(raw, time, writer)) into.files.push_back(std::move(*opened));
  }

  void drain_samples(const ring_set::of_cpu& cpu, round& into) {
    const auto add_record = [&](record raw) { add(raw, into); };
    if (!cpu.reserve) return cpu.samples->drain(add_record);
    const auto sampler = std::ranges::find(events_.entries(), event_table::purpose::samples,
                                           &event_table::entry::serves);
    into.replaced += reserves_[cpu.cpu].drain(cpu, sampler->attr, add_record);
  }

  void add(record raw, round& into) try {
    if (poller_ != nullptr && raw.type() == PERF_RECORD_SWITCH) {
      byte_cursor in{raw.body()};
      const auto ids = in.read<std::array<std::int32_t, 2>>();
      poller_->note_switch(ids[0], ids[1], state_after_switch(raw), in.u64());
    }
    const event_table::entry* writer =
        raw.type() == PERF_RECORD_SAMPLE ? events_.writer_of(raw) : nullptr;
    const std::size_t backlog = backlog_ + into.size;
    if (writer != nullptr && backlog > shed_samples_above) {
      ++into.shed[writer->serves];
    } else if (writer != nullptr && writer->attr.sample_stack_user != 0) {
      const bool sheds =
          backlog > shed_stacks_above && writer->serves != event_table::purpose::probe;
      into.shed_stacks += sheds ? 1 : 0;
      const sample_record sampled = decode_sample(raw, writer->attr, true);
      append(into, raw.size(),
             [&](std::string& to) { append_compacted(to, raw, sampled, sheds ? 0 : raw.size()); });
    } else {
      append(into, raw);
    }
  } catch (const malformed&) {
    append(into, raw);  // It is counted when it is decoded again.
  }

  ring_set& rings_;
  event_table& events_;
  thread_poller* poller_;
  python_capture* python_;
  std::uint64_t last_round_ = now();
  std::map<int, reserve_samples> reserves_;  // By CPU.
  file ready_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  file stop_{::eventfd(0, EFD_CLOEXEC)};

  bool was_idle_ = true;
  std::mutex mutex_;
  std::vector<round> waiting_;
  std::vector<std::string> spares_;
  std::atomic<std::size_t> backlog_ = 0;
  exec_arguments arguments_;
  early_opener opener_;
  std::atomic<bool> reads_arguments_ = false;
  std::atomic<pace> pace_ = pace::usual;
  std::thread thread_;
};

}  // namespace opcore::detail
