#pragma once

#include <opcore/record/control/channel.hpp>
#include <opcore/record/control/settings.hpp>
#include <opcore/record/process/stop_signals.hpp>
#include <opcore/record/session/file.hpp>
#include <opcore/record/session/recorder.hpp>

namespace opcore::detail {

inline constexpr const char* daemon_lock_name = "lock";
inline constexpr const char* daemon_log_name = "oprofiled.log";
inline std::string daemon_log_path(const std::string& session_dir) {
  return session_dir + "/samples/" + daemon_log_name;
}

/// The recorder behind `opcontrol`. It adds to the current session, and starts paused.
class control_daemon {
 public:
  explicit control_daemon(control_settings settings)
      : settings_{std::move(settings)},
        plan_{settings_.sampling()},
        recorder_{plan_, settings_.target()},
        session_{std::make_shared<session_folder>(settings_.session_dir())},
        log_{open_log(session_->samples())},
        listener_{control_channel::listen(session_->top())} {
    staged_file lock{session_->top(), daemon_lock_name, file_content::report, 0644};
    begin_file();
    lock.write(fmt::format("{}\n", ::getpid()));
    lock.publish();
    log("started");
    if (!log_)
      plan_.notes.push_back("there is no log, since the daemon may not write to " +
                            daemon_log_path(session_->path()));
  }

  /// What the user should be told of how it samples.
  [[nodiscard]] const std::vector<std::string>& notes() const { return plan_.notes; }

  /// Returns when it is told to end. If the recording fails, the lock stays as a sign of that.
  void serve() try {
    for (std::uint64_t next_flush = 0; !has_ended_;) {
      signals_.wait_until(next_flush, recorder_.descriptor(), listener_.descriptor());
      recorder_.process();
      if (now() >= next_flush) {
        flush();
        next_flush = now() + flush_interval;
      }
      if (file caller{::accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)})
        attend(control_channel{std::move(caller)});
      if (!has_ended_ && signals_.take()) shut_down();
    }
  } catch (const std::exception& failure) {
    log(failure.what());
  }

 private:
  using verb = control_request::verb;

  /// The log is the one file that is written in place, so it must have no other name. If something
  /// else is there, the daemon goes without.
  static file open_log(const output_folder& samples) {
    if (!why_irreplaceable(samples, daemon_log_name, file_content::report).empty()) return {};
    file log = samples.open(daemon_log_name, O_WRONLY | O_CREAT | O_APPEND, 0644);
    return S_ISREG(log.status().st_mode) && log.status().st_nlink == 1 ? std::move(log) : file{};
  }

  void log(std::string_view text) const {
    std::array<char, 32> stamp{};
    std::tm parts{};
    const std::time_t time = std::time(nullptr);
    std::strftime(stamp.data(), stamp.size(), "%F %T", ::localtime_r(&time, &parts));
    write_all(log_.descriptor(), fmt::format("{} {}\n", stamp.data(), text));
  }

  void begin_file() {
    file_.emplace(session_);
    file_->write(recorder_.finish());
    file_->begin();
  }

  /// A paused recording is a whole one.
  void flush() {
    const std::string chunks = recorder_.flush();
    if (chunks.empty()) return;
    file_->write(recorder_.is_sampling() ? chunks : chunks + recorder_.finish());
  }

  void dump() {
    recorder_.catch_up();
    file_->write(recorder_.finish());
  }

  void shut_down() {
    recorder_.stop();
    file_->write(recorder_.finish());
    for (const char* name : {daemon_lock_name, control_channel::socket_name})
      std::ignore = session_->top().unlink(name);
    log("ended");
    // The session is free by the time that the caller hears of it.
    file_.reset();
    session_.reset();
    has_ended_ = true;
  }

  /// `put_away` removes or renames the file. If it cannot, the same session goes on.
  template <class Action>
  void change_file(Action put_away) {
    recorder_.catch_up();
    file_->write(recorder_.end_file());
    put_away();
    begin_file();
  }

  void attend(const control_channel& caller) {
    caller.set_patience(1);
    try {
      if (caller.peer().uid != ::geteuid() && caller.peer().uid != 0)
        throw error{"only the daemon's owner can control it", "", "Run opcontrol with sudo."};
      caller.answer(perform(caller.take_request()));
    } catch (const error& failure) {
      caller.refuse(failure);
      if (!file_ || file_->has_failed()) throw;
    }
  }

  /// Answers with the state that the daemon was in.
  std::string perform(const control_request& asked) {
    std::string before =
        fmt::format("Daemon {}: pid {}\n{}", recorder_.is_sampling() ? "running" : "paused",
                    ::getpid(), settings_.describe());
    switch (asked.action) {
      case verb::status: break;
      case verb::start: recorder_.set_sampling(true); break;
      case verb::stop: recorder_.set_sampling(false); [[fallthrough]];
      case verb::dump: dump(); break;
      case verb::reset: change_file([&] { session_->reset(); }); break;
      case verb::save:
        session_->check_free(asked.name);
        change_file([&] { session_->save(asked.name); });
        break;
      case verb::shut_down: shut_down(); break;
      default: throw error{"the daemon is of an older opcore", "", "Run opcontrol --shutdown."};
    }
    return before;
  }

  stop_signals signals_;
  control_settings settings_;
  sampling_plan plan_;
  recorder recorder_;
  std::shared_ptr<session_folder> session_;
  file log_;
  file listener_;
  std::optional<recording_file> file_;
  bool has_ended_ = false;
};

}  // namespace opcore::detail
