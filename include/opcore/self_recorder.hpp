#pragma once

#include <sys/eventfd.h>
#include <sys/mman.h>

#include <opcore/import/open.hpp>
#include <opcore/record/session/recorder.hpp>

namespace opcore {

/// What a `self_recorder` samples. The defaults are those of `operf`.
struct self_recorder_options {
  std::string events{};  ///< As for `operf -e`. Empty is cycles, or else cpu-clock.
  std::uint64_t frequency = detail::default_frequency;  ///< Samples a second of CPU time.
  bool stacks = true;
  /// With `decode_effect` from `opcore::disasm`, stacks go through code without unwind rules.
  detail::effect_decoder decoder = nullptr;
};

/// Samples all threads of this process, and what they start, from its construction until `stop`.
/// It works on threads of its own, whose samples are left out, and uses no signal.
/// In a forked child it can only be destroyed, which leaves the parent's recording running.
class self_recorder {
 public:
  /// Throws if the kernel allows no profiling, or does not have the events.
  explicit self_recorder(const self_recorder_options& options = {}) {
    if (!data_ || !stop_) throw error{"cannot start a recording: " + detail::errno_text(errno)};
    if (options.frequency == 0) throw error{"a recording needs a positive frequency"};
    std::future<void> has_started = started_.get_future();
    *worker_ = std::async(std::launch::async, [this, options] { run(options); });
    has_started.get();
  }
  self_recorder(const self_recorder&) = delete;
  self_recorder& operator=(const self_recorder&) = delete;
  ~self_recorder() {
    if (::getpid() == owner_) {
      ::eventfd_write(stop_.descriptor(), 1);
    } else {
      std::ignore = worker_.release();  // A child does not have the thread that it would wait for.
    }
  }

  /// Ends the sampling. Each call gives the same profile, to be read from its start.
  profile stop() {
    if (::getpid() != owner_) throw error{"only the process that began a recording can stop it"};
    ::eventfd_write(stop_.descriptor(), 1);
    worker_->get();
    return open(data_.own_link());
  }

 private:
  static constexpr const char* thread_name = "opcore-recorder";

  void run(const self_recorder_options& options) {
    std::optional<detail::sampling_plan> plan;
    std::optional<detail::recorder> recorder;
    try {
      detail::block_signals();
      ::pthread_setname_np(::pthread_self(), thread_name);
      detail::sampling_options asked{.frequency = options.frequency, .stacks = options.stacks};
      if (!options.events.empty()) asked.events = {options.events};
      recorder.emplace(plan.emplace(asked), detail::recording_target{.pids = {owner_},
                                                                     .starts_paused = true,
                                                                     .ignored_threads = thread_name,
                                                                     .decoder = options.decoder});
      store(detail::native::file_header());
      recorder->set_sampling(true);
    } catch (...) {
      return started_.set_exception(std::current_exception());
    }
    started_.set_value();
    std::array<pollfd, 2> watched{{{stop_.descriptor(), POLLIN, 0}}};
    for (std::uint64_t next_flush = 0; watched[0].revents == 0; recorder->process()) {
      if (detail::now() >= next_flush) {
        store(recorder->flush());
        next_flush = detail::now() + detail::flush_interval;
      }
      watched[1] = {recorder->descriptor(), POLLIN, 0};
      ::poll(watched.data(), watched.size(), -1);
    }
    recorder->stop();
    store(recorder->finish());
  }

  void store(detail::bytes chunks) const {
    if (!data_.write(chunks))
      throw error{"cannot store the recording: " + detail::errno_text(errno)};
  }

  pid_t owner_ = ::getpid();
  detail::file data_{::memfd_create("opcore", MFD_CLOEXEC)};
  detail::file stop_{::eventfd(0, EFD_CLOEXEC)};
  std::promise<void> started_;
  // Last, since its end waits for the thread.
  std::unique_ptr<std::shared_future<void>> worker_ = std::make_unique<std::shared_future<void>>();
};

}  // namespace opcore
