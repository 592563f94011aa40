#pragma once

#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <boost/core/noncopyable.hpp>
#include <csignal>
#include <map>
#include <opcore/base/io/file.hpp>

namespace opcore::detail {

/// A command that could not be started, with the status that a shell would give it.
struct launch_error : error {
  launch_error(const std::string& command, int cause)
      : error{cause == ENOENT ? "command not found" : "cannot run it: " + errno_text(cause),
              command,
              cause == ENOENT ? "Check the name. A program in this folder needs ./ before it."
                              : "Check that it is a program, and executable."},
        status{cause == ENOENT ? 127 : 126} {}

  int status;
};

/// Where exec will look for a command; empty if it is in no folder of the `PATH`.
inline std::string find_command(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const std::string folders = environment("PATH").empty() ? "/bin:/usr/bin" : environment("PATH");
  for (const std::string_view folder : split(folders, ':'))
    if (std::string path = std::string{folder.empty() ? "." : folder} + "/" + name;
        ::access(path.c_str(), X_OK) == 0 && !is_directory(path))
      return path;
  return {};
}

/// A command that waits just before exec, so that events can be opened on it. Make it before
/// changing any signal or limit: it then starts exactly as it would have without us.
class child_process : boost::noncopyable {
 public:
  /// A new thread inherits the events that were opened on the first, and takes its id in exec.
  enum class exec_by : std::uint8_t { first_thread, new_thread };

  using variables = std::map<std::string, std::string>;

  /// `changed` are set in its environment.
  explicit child_process(std::vector<std::string> command, exec_by caller = exec_by::first_thread,
                         const variables& changed = {})
      : name_{command.front()} {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& each : command) arguments.push_back(each.data());
    arguments.push_back(nullptr);
    std::array<int, 2> ends{-1, -1};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw launch_error{name_, errno};
    channel_ = file{ends[0]};
    const file theirs{ends[1]};
    pid_ = ::fork();
    if (pid_ < 0) throw launch_error{name_, errno};
    if (pid_ > 0) return;
    channel_ = {};
    if (char go = 0; theirs.read_some(&go, 1) != 1) ::_exit(127);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): a forked child has one thread.
    for (const auto& [name, value] : changed) ::setenv(name.c_str(), value.c_str(), 1);
    launch work{arguments.data(), theirs.descriptor()};
    if (pthread_t thread{};
        caller == exec_by::new_thread && ::pthread_create(&thread, nullptr, execute, &work) == 0)
      ::pthread_join(thread, nullptr);
    execute(&work);
  }
  ~child_process() {
    if (!channel_) return;
    channel_ = {};  // It was never started, and exits when it sees this.
    wait();
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

  void start() {
    int cause = 0;
    ::send(channel_.descriptor(), "!", 1, MSG_NOSIGNAL);
    if (channel_.read_some(reinterpret_cast<char*>(&cause), sizeof cause) != 0)
      throw launch_error{name_, cause};
    channel_ = {};
  }

  /// Leaves it a zombie, so that its times can still be read.
  [[nodiscard]] bool has_exited() const {
    siginfo_t state{};
    return ::waitid(P_PID, static_cast<id_t>(pid_), &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           state.si_pid != 0;
  }

  /// Its status as a shell reports it: 128 plus the number of a fatal signal.
  int wait() const {  // NOLINT(modernize-use-nodiscard): reaping is the point.
    int status = 0;
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  struct launch {
    char** arguments;
    int channel;  ///< Takes the cause of a failure.
  };

  [[noreturn]] static void* execute(void* work) {
    const auto [arguments, channel] = *static_cast<launch*>(work);
    ::execvp(arguments[0], arguments);
    const int cause = errno;
    ::send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    ::_exit(127);
  }

  std::string name_;
  file channel_;
  pid_t pid_ = -1;
};

}  // namespace opcore::detail
