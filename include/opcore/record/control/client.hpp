#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>

#include <opcore/record/control/daemon.hpp>

namespace opcore::detail {

/// Starts the daemon of one session directory, and asks things of it.
class control_client {
 public:
  explicit control_client(std::string session_dir) : session_dir_{std::move(session_dir)} {}

  [[nodiscard]] const std::string& session_dir() const { return session_dir_; }

  /// The daemon's status before the request; nothing if none is running.
  // NOLINTNEXTLINE(modernize-use-nodiscard): the request is the point.
  std::optional<std::string> ask(const control_request& request) const {
    const auto channel = control_channel::connect(session_dir_);
    if (!channel) return std::nullopt;
    channel->set_patience(120);
    channel->send(request);
    auto answer = channel->take_answer();
    if (!answer && control_channel::connect(session_dir_))
      throw error{fmt::format("the daemon, pid {}, does not answer", channel->peer().pid), "",
                  "If it is stopped, continue it. Killing it loses only the last second."};
    return answer;
  }

  /// Call when no daemon answers. Tells of one that did not end as it should, and forgets it.
  [[nodiscard]] std::optional<notice> take_stale_lock() const {
    const std::string text =
        file::open_regular(session_dir_ + "/" + daemon_lock_name, O_NOFOLLOW).read_at(0, 20);
    const auto pid = parse_number(trim(text));
    if (!pid || !output_folder{session_dir_}.unlink(daemon_lock_name)) return std::nullopt;
    return notice{
        fmt::format("removed the stale lock of a daemon (pid {}) that was killed or failed", *pid),
        "What it had written is kept. Its log is " + daemon_log_path(session_dir_)};
  }

  /// Returns the daemon's notes, once it is ready. We must have no other thread.
  static std::vector<std::string> launch(const control_settings& settings) {
    std::array<int, 2> ends{-1, -1};
    ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
    const control_channel ours{file{ends[0]}};
    file theirs{ends[1]};
    const pid_t child = theirs ? ::fork() : -1;
    if (child < 0) throw error{"cannot start the daemon: " + errno_text(errno), "", "Try again."};
    if (child == 0) become_daemon(settings, theirs.descriptor());
    theirs = {};
    ::waitpid(child, nullptr, 0);
    const auto answer = ours.take_answer();
    if (!answer)
      throw error{"the daemon ended as it started", "",
                  "Try operf --system-wide, which may say why."};
    std::vector<std::string> notes;
    for_each_line(*answer, [&](std::string_view line) { notes.emplace_back(line); });
    return notes;
  }

 private:
  /// It keeps none of its caller's files, since whoever reads a pipe waits for all its writers.
  static int detach(int kept) {
    ::setsid();
    if (::fork() != 0) ::_exit(0);
    const int moved = ::fcntl(kept, F_DUPFD_CLOEXEC, 3);
    for (const int each : ids_in("/proc/self/fd"))
      if (each != moved) ::close(each);
    for (int i = 0; i < 3; ++i) ::open("/dev/null", O_RDWR);
    [[maybe_unused]] const int result = ::chdir("/");
    ::prctl(PR_SET_NAME, "oprofiled");
    raise_file_limit();
    return moved;
  }

  [[noreturn]] static void become_daemon(const control_settings& settings, int to_caller) {
    const control_channel caller{file{detach(to_caller)}};
    try {
      control_daemon daemon{settings};
      caller.answer(join(daemon.notes(), "\n"));
      daemon.serve();
    } catch (const error& failure) {
      caller.refuse(failure);
    } catch (const std::exception& failure) {
      caller.refuse(error{failure.what()});
    }
    ::_exit(0);
  }

  std::string session_dir_;
};

}  // namespace opcore::detail
