#pragma once

#include <deque>
#include <opcore/record/capture/prompt_thread.hpp>
#include <opcore/record/heap/received.hpp>
#include <opcore/record/runtimes/python_stacks.hpp>
#include <thread>

namespace opcore::detail::heap {

/// Empties the channel on a thread of its own, and reads the Python frames of each thread that
/// waits for that.
class channel_reader : boost::noncopyable {
 public:
  /// Messages in order of time.
  struct batch {
    std::string messages;
    std::map<std::uint64_t, python::python_stack> python;  ///< By block.
  };

  /// `python` may be null.
  channel_reader(channel& shared, python_stacks* python)
      : shared_{shared}, python_{python}, thread_{[this] { run(); }} {
    shared_.reads_python = python != nullptr;
  }

  ~channel_reader() {
    close();
    thread_.join();
  }

  /// From now on the hook only passes calls on.
  void close() {
    shared_.is_closed = true;
    is_closed_ = true;
    raise(shared_.bell);
    raise(shared_.passes);
  }

  /// Appends all that has been sent so far.
  void take(std::deque<batch>& into) {
    drain();
    const std::scoped_lock lock{mutex_};
    std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(into));
  }

  /// Call for each batch that has been dealt with. Too many others make the program wait.
  void give_back(batch used) {
    const std::scoped_lock lock{mutex_};
    backlog_ -= used.messages.size();
    if (used.messages.capacity() > spare_.capacity()) spare_ = std::move(used.messages);
    if (backlog_ < longest_backlog_ / 2 && shared_.is_behind.exchange(false)) raise(shared_.passes);
  }

  /// For processes whose memory is read as their samples are unwound, and may then be gone.
  void keep_backlog_short(bool is_wanted) { longest_backlog_ = is_wanted ? 1U << 20U : 64U << 20U; }

  [[nodiscard]] bool has_lost_messages() const { return shared_.has_lost_messages || is_damaged_; }

 private:
  void run() {
    block_signals();
    ask_to_run_promptly();
    while (!is_closed_) {
      const std::uint32_t rung = shared_.bell;
      drain();
      wait_briefly(shared_.bell, rung);
    }
  }

  void drain() {
    const std::scoped_lock lock{mutex_};
    shared_.has_python = python_ != nullptr && !python_->empty();
    const std::uint64_t head = shared_.head;
    batch next;
    try {
      if (head - tail_ > channel::capacity) throw malformed{"the channel's head is out of range"};
      if (head - tail_ > spare_.capacity() / 4) next.messages = std::exchange(spare_, {});
      next.messages.clear();
      next.messages.reserve(head - tail_);
      while (tail_ != head) copy_message(std::min(head - tail_, longest_message), next);
    } catch (const malformed&) {
      is_damaged_ = true;
    }
    shared_.tail = tail_ = head;
    backlog_ += next.messages.size();
    if (backlog_ > longest_backlog_) shared_.is_behind = true;
    if (!next.messages.empty()) waiting_.push_back(std::move(next));
    raise(shared_.passes);
  }

  /// What is checked is the copy, which the program cannot change.
  void copy_message(std::size_t most, batch& into) {
    const bytes source{shared_.at(tail_), most};
    const std::size_t start = into.messages.size();
    into.messages += source.substr(0, byte_cursor{source}.u32());
    try {
      const received found = received::parse(bytes{into.messages}.substr(start));
      if (start + found.head.length != into.messages.size())
        throw malformed{"a message changed while it was copied"};
      tail_ += found.head.length;
      if (found.head.waits != 0 && !found.registers.empty()) read_python(found, into);
    } catch (const malformed&) {
      into.messages.resize(start);
      throw;
    }
  }

  void read_python(const received& sampled, batch& into) {
    const message& head = sampled.head;
    auto frames = python_ != nullptr
                      ? python_->read_blocked(head.pid, head.tid, sampled.stack_pointer())
                      : std::nullopt;
    if (frames && shared_.impatient_writers + 1 == head.waits && !is_closed_)
      into.python.emplace(head.block, std::move(*frames));
  }

  channel& shared_;
  python_stacks* python_;
  std::mutex mutex_;
  std::uint64_t tail_ = 0;
  std::vector<batch> waiting_;
  std::string spare_;
  std::size_t backlog_ = 0;
  std::atomic<std::size_t> longest_backlog_ = 64U << 20U;
  std::atomic<bool> is_damaged_ = false;
  std::atomic<bool> is_closed_ = false;
  std::thread thread_;
};

}  // namespace opcore::detail::heap
