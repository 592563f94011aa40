#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <boost/core/noncopyable.hpp>
#include <functional>
#include <future>
#include <opcore/base/io/file.hpp>
#include <opcore/base/progress.hpp>

namespace opcore::detail::browser {

/// Does one piece of work at a time on another thread, and hands back what to do with its result.
class background_job final : progress_listener, boost::noncopyable {
 public:
  using finish = std::function<void()>;

  /// Work that is under way ends at its next note of progress.
  ~background_job() { is_cancelled_ = true; }

  [[nodiscard]] bool is_running() const { return result_.valid(); }
  /// Readable when the work is done.
  [[nodiscard]] int descriptor() const { return done_.descriptor(); }

  void start(std::function<finish()> work) {
    result_ = std::async(std::launch::async, [this, work = std::move(work)] {
      current = this;
      std::packaged_task<finish()> task{work};
      task();
      ::eventfd_write(descriptor(), 1);
      return task.get_future().get();
    });
  }

  /// If the work is done, calls what it gave, or throws what it threw.
  void finish_if_done() {
    if (eventfd_t count = 0; ::eventfd_read(descriptor(), &count) == 0) result_.get()();
  }

 private:
  struct cancelled {};

  void hear(std::string_view /*work*/, std::uint64_t /*done*/, std::uint64_t /*all*/) override {
    if (is_cancelled_) throw cancelled{};
  }
  void make_way() override {}

  file done_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<bool> is_cancelled_ = false;
  std::future<finish> result_;  // Last, so that its thread ends first.
};

}  // namespace opcore::detail::browser
