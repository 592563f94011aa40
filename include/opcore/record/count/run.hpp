#pragma once

#include <poll.h>
#include <sys/resource.h>

#include <memory>
#include <opcore/record/count/plan.hpp>
#include <opcore/record/count/target.hpp>
#include <opcore/record/process/child_process.hpp>
#include <opcore/record/process/stop_signals.hpp>

namespace opcore::detail {

struct counting_options {
  std::vector<std::string> events{};  ///< Lists of events.
  counting_mode mode = counting_mode::command;
  std::vector<std::string> command{};
  std::vector<int> ids{};       ///< Of CPUs, processes or threads.
  bool separate = false;        ///< A row for each CPU or thread.
  std::uint64_t interval = 0;   ///< Nanoseconds between tables; 0 for one at the end.
  std::uint64_t intervals = 0;  ///< How many to count; 0 for no limit.
};

/// One run of `ocount`: starts or attaches to the target, counts until it is time to stop, and sees
/// the command out. The command is never stopped on our account.
class counting_run {
 public:
  explicit counting_run(counting_options options)
      : options_{std::move(options)},
        target_{options_.mode, options_.ids},
        plan_{options_.events, target_.is_cpus()},
        child_{options_.mode == counting_mode::command
                   ? std::make_unique<child_process>(options_.command)
                   : nullptr},
        subject_{child_ ? program_path(options_.command.front()) : target_.description()} {
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
      files.rlim_cur = files.rlim_max;
      ::setrlimit(RLIMIT_NOFILE, &files);
    }
    if (child_) {
      counters_.add_thread(child_->pid(), counter_set::reach::from_exec);
    } else if (!target_.attach(counters_)) {
      plan_.notes.emplace_back("threads kept starting during the attach, so a few may be missed");
    }
    for (std::size_t i = 0; i < plan_.events.size(); ++i)
      if (!counters_.has_counter_for(i))
        throw error{fmt::format("cannot count '{}' for {}", plan_.events[i].name, subject_), "",
                    target_.is_cpus() ? "The event belongs to other CPUs; try --system-wide."
                                      : "It has ended. Give the id of one that is running."};
  }

  [[nodiscard]] const counting_plan& plan() const { return plan_; }
  [[nodiscard]] const std::string& subject() const { return subject_; }
  [[nodiscard]] bool command_is_running() const { return is_launched_ && !child_->has_exited(); }

  void start() {
    table_start_ = now();
    child_ ? child_->start() : counters_.enable();
    is_launched_ = child_ != nullptr;
  }

  /// Calls `show(event_counts)` for each interval, of which the last may be short, or else once.
  template <class Show>
  void count(Show show) {
    std::uint64_t due = options_.interval != 0 ? table_start_ + options_.interval : never;
    for (std::uint64_t shown = 1; wait_until(due) && shown != options_.intervals; ++shown) {
      show(take_table());
      // After a stall, such as Ctrl-Z, the intervals that were missed are not made up for.
      due += ((now() - due) / options_.interval + 1) * options_.interval;
    }
    counters_.disable();
    show(take_table());
  }

  /// The command's exit status, however long that takes; 0 without one.
  int wait_for_command() {
    counters_.clear();
    if (!is_launched_) return 0;
    // A signal to the whole process group has reached the command already, so it first gets a
    // moment to act on that.
    if (const auto first = std::exchange(request_, {})) {
      wait_until(now() + glance);
      pass_on(*first);
    }
    while (command_is_running()) {
      if (const auto request = std::exchange(request_, {})) pass_on(*request);
      wait_until(never);
    }
    return child_->wait();
  }

  [[nodiscard]] bool was_interrupted() const { return request_.has_value(); }

 private:
  static constexpr std::uint64_t never = ~std::uint64_t{0};
  static constexpr std::uint64_t glance = 100'000'000;

  /// Where exec will find it.
  static std::string program_path(const std::string& name) {
    std::string path = find_command(name);
    if (path.empty()) path = name;
    std::error_code problem;
    const auto whole = std::filesystem::absolute(path, problem);
    return problem ? path : whole.lexically_normal().string();
  }

  /// False if a request to stop came first, or the target's end.
  bool wait_until(std::uint64_t time) {
    for (;;) {
      if ((request_ = signals_.take())) return false;
      if (child_ ? child_->has_exited() : target_.has_ended()) return false;
      const std::uint64_t present = now();
      if (present >= time) return true;
      // Only our own child announces its exit, so the others are looked at now and then.
      const timespec pause{0, static_cast<long>(std::min(time - present, glance))};
      pollfd watched{signals_.descriptor(), POLLIN, 0};
      ::ppoll(&watched, 1, &pause, nullptr);
    }
  }

  void pass_on(stop_signals::request request) const {
    if (request.to_forward != 0) ::kill(child_->pid(), request.to_forward);
  }

  event_counts take_table() {
    const std::uint64_t start = std::exchange(table_start_, now());
    return {subject_, target_.is_cpus(), table_start_ - start, now(CLOCK_REALTIME),
            counters_.take_rows(options_.separate)};
  }

  counting_options options_;
  counting_target target_;
  counting_plan plan_;
  std::unique_ptr<child_process> child_;
  stop_signals signals_;
  std::string subject_;
  counter_set counters_{plan_.events};
  std::optional<stop_signals::request> request_;
  std::uint64_t table_start_ = 0;
  bool is_launched_ = false;
};

}  // namespace opcore::detail
