#pragma once

#include <opcore/record/process/child_process.hpp>
#include <opcore/record/process/stop_signals.hpp>
#include <opcore/record/session/recorder.hpp>
#include <opcore/record/session/rotating_files.hpp>

namespace opcore::detail {

struct recording_options {
  sampling_options sampling{};
  destination output{};
  std::vector<std::string> command{};  ///< To launch. With another target, it says how long.
  recording_target target{};           ///< It has `pids` only for attaching.
  probe_options probes{};
  rotation_options rotation{};
  std::optional<std::chrono::nanoseconds> duration{};
  std::string hook_folder{};  ///< Where our preloaded libraries are, from our executable's folder.
};

/// One run of `operf`: starts or attaches to the target, records until it is time to stop, and
/// sees the command out. The command is never stopped on our account.
class recording_run {
 public:
  /// Returns once sampling has begun. If it throws, no earlier recording has been touched.
  explicit recording_run(const recording_options& options)
      : plan_{options.sampling},
        node_{options.sampling.runtimes && options.sampling.stacks && options.target.pids.empty()
                  ? node_launch::for_command(options.command, options.hook_folder)
                  : nullptr},
        heap_{options.sampling.heap_interval
                  ? std::make_unique<heap::launch>(options.command.front(),
                                                   *options.sampling.heap_interval,
                                                   options.hook_folder)
                  : nullptr},
        child_{options.command.empty() ? nullptr : make_child(options.command)},
        target_{target_of(options, child_.get())},
        duration_{options.duration},
        interval_{options.rotation.interval} {
    for (const pid_t pid : options.target.pids)
      attached_[pid] = process_times::of(pid).value_or(process_times{}).started;
    target_.node = node_.get();
    if (heap_) target_.heap = &heap_->shared();
    if (node_) plan_.notes.push_back(node_launch::note());
    if (interval_)
      rotation_.emplace(options.output, started_here(target_.info).host, options.rotation.keep);
    if (rotation_) target_.info.run = rotation_->run();
    file_ = std::make_unique<recording_file>(rotation_ ? rotation_->next() : options.output);
    raise_file_limit();
    if (!options.probes.specifications.empty()) add_probes(options);
    recorder_ = std::make_unique<recorder>(plan_, target_, probes_.get());
    file_->write(recorder_->flush());
  }

  [[nodiscard]] const sampling_plan& plan() const { return plan_; }
  [[nodiscard]] const opcore::catalog& catalog() const { return recorder_->catalog(); }
  [[nodiscard]] std::optional<notice> explain_small_copy() const {
    return recorder_->explain_small_copy();
  }
  /// With rotation, a pattern.
  [[nodiscard]] std::string path() const {
    return rotation_ ? rotation_->pattern() : file_->path();
  }
  [[nodiscard]] std::uint64_t sample_count() const { return recorder_->sample_count(); }
  [[nodiscard]] bool command_is_running() const { return is_launched_ && !child_->has_exited(); }

  /// Lets the command run, and calls `progress()` now and then until the recording is whole.
  template <class Progress>
  void record(Progress progress) {
    if (child_) child_->start();
    is_launched_ = child_ != nullptr;
    begin_file();
    const std::uint64_t deadline = after(duration_);
    std::uint64_t next_file = after(interval_);
    for (std::uint64_t next_flush = now() + flush_interval;
         !(request_ = signals_.take()) && !target_has_ended() && now() < deadline;) {
      signals_.wait_until(std::min({deadline, next_flush, next_file}), recorder_->descriptor());
      recorder_->process();
      if (now() < std::min(next_flush, next_file)) continue;
      file_->write(recorder_->flush());
      // A recording that lasts a whole number of intervals needs no stub at its end.
      if (now() >= next_file && now() < deadline) {
        rotate();
        const auto length = static_cast<std::uint64_t>(interval_->count());
        next_file += ((now() - next_file) / length + 1) * length;
      }
      next_flush = now() + flush_interval;
      progress();
    }
    recorder_->stop();
    if (!request_ && (target_.from_exec ? child_->has_exited() : attached_have_ended()))
      recorder_->note_survivors();
    file_->write(recorder_->flush());
    if (const auto request = std::exchange(request_, {})) let_command_exit(*request);
    file_->write(recorder_->finish());
    file_->end();
    is_whole_ = true;
  }

  /// The command's exit status, however long that takes; 0 for a process that we attached to.
  int wait_for_command() {
    const bool outlives_recording = command_is_running();
    if (request_) forward(*request_);  // The last write has failed.
    while (command_is_running()) {
      signals_.wait_until(now() + 1'000'000'000);
      if (const auto request = signals_.take()) forward(*request);
    }
    // A JIT compiler may write its names only as it exits.
    if (outlives_recording && is_whole_) file_->write(recorder_->finish());
    if (node_) node_->remove_files();
    return status_ = is_launched_ ? child_->wait() : 0;
  }

  /// If Ctrl-C killed the command, it kills us too. That is how a shell knows to leave its loop.
  void share_interrupt() const {
    if (status_ == 128 + SIGINT) signals_.die_of_terminal_interrupt();
  }

 private:
  static std::uint64_t after(std::optional<std::chrono::nanoseconds> length) {
    return length ? now() + static_cast<std::uint64_t>(length->count()) : ~std::uint64_t{0};
  }

  [[nodiscard]] std::unique_ptr<child_process> make_child(
      const std::vector<std::string>& command) const {
    using exec_by = child_process::exec_by;
    auto changed = heap_ ? heap_->variables() : child_process::variables{};
    if (node_) node_->apply_to(changed);
    return std::make_unique<child_process>(
        command, plan_.times_threads() ? exec_by::new_thread : exec_by::first_thread, changed);
  }

  void begin_file() {
    file_->begin();
    if (rotation_) rotation_->make_way_for(file_->path());
  }

  /// The events stay on, and what their rings hold goes into the next file.
  void rotate() {
    file_->write(recorder_->end_file());
    file_ = std::make_unique<recording_file>(rotation_->next());
    file_->write(recorder_->flush());
    begin_file();
  }

  static recording_target target_of(const recording_options& options, const child_process* child) {
    recording_target target = options.target;
    target.info.command = join(options.command, " ");
    if (!options.command.empty()) target.info.program = options.command.front();
    if (!target.pids.empty()) {
      target.info.command = command_line_of(target.pids.front());
      // A process can rewrite its first argument too.
      target.info.program = executable_of(target.pids.front());
    } else if (!options.sampling.whole_system) {
      target.pids = {child->pid()};
      target.from_exec = true;
    }
    return target;
  }

  void add_probes(const recording_options& options) {
    probes_ = std::make_unique<probing>(options.probes, target_.pids.front(),
                                        target_.from_exec ? options.command.front() : "");
    for (const perf_event_attr& each : probes_->attributes()) plan_.add_probe(each);
    std::ranges::copy(probes_->notes(), std::back_inserter(plan_.notes));
  }

  [[nodiscard]] bool attached_have_ended() const {
    return !attached_.empty() && std::ranges::all_of(attached_, [](const auto& each) {
      const auto times = process_times::of(each.first);
      return !times || times->has_exited || times->started != each.second;
    });
  }

  [[nodiscard]] bool target_has_ended() const {
    return (child_ && child_->has_exited()) || attached_have_ended();
  }

  void forward(stop_signals::request request) const {
    if (request.to_forward != 0 && command_is_running()) ::kill(child_->pid(), request.to_forward);
  }

  void wait_briefly(std::uint64_t nanoseconds) {
    for (const std::uint64_t end = now() + nanoseconds; command_is_running() && now() < end;) {
      signals_.wait_until(end);
      if (const auto request = signals_.take()) forward(*request);
    }
  }

  /// A signal to the whole process group has reached the command already, so it first gets a moment
  /// to act on that. Afterwards it gets time to write its perf map.
  void let_command_exit(stop_signals::request request) {
    wait_briefly(100'000'000);
    forward(request);
    wait_briefly(2'000'000'000);
  }

  sampling_plan plan_;
  std::unique_ptr<node_launch> node_;
  std::unique_ptr<heap::launch> heap_;
  std::unique_ptr<child_process> child_;
  stop_signals signals_;
  std::optional<stop_signals::request> request_;  // Until the command has been told.
  recording_target target_;
  std::map<pid_t, std::uint64_t> attached_;  // When each started, since its id may be reused.
  std::optional<std::chrono::nanoseconds> duration_;
  std::optional<std::chrono::nanoseconds> interval_;
  std::optional<rotating_files> rotation_;
  std::unique_ptr<recording_file> file_;
  std::unique_ptr<probing> probes_;  // It outlives the events on its probes.
  std::unique_ptr<recorder> recorder_;
  bool is_launched_ = false;
  bool is_whole_ = false;
  int status_ = 0;
};

}  // namespace opcore::detail
