#pragma once

#include <opcore/base/address.hpp>
#include <opcore/record/events/refusals.hpp>
#include <opcore/record/events/tracefs.hpp>
#include <random>
#include <set>
#include <thread>

namespace opcore::detail {

/// One recorder's entries in the kernel's list of uprobes. An entry arms nothing until an event is
/// opened on it, but it outlives a process that is killed. So each recorder locks one byte of the
/// list and names its group after it: a group whose byte is free is stale, in any namespace.
class probe_definitions : boost::noncopyable {
 public:
  /// Throws, naming the privilege or the feature that is missing.
  probe_definitions() {
    if (!tracing_) throw lacks(tracing_.obstacle());
    // Truncating this file would remove everybody's probes.
    list_ = file{::open(list_path().c_str(), O_RDWR | O_APPEND | O_CLOEXEC)};
    if (!list_ && errno == ENOENT)
      throw error{"this kernel has no uprobes", "", "Use one built with CONFIG_UPROBE_EVENTS."};
    if (!list_ && errno == EPERM)
      throw error{"the kernel's lockdown or a security module forbids probes", "",
                  "See /sys/kernel/security/lockdown."};
    if (!list_) throw lacks("this user may not write uprobe_events in tracefs");
    check_kernel();
    std::random_device source;
    byte_ = std::uniform_int_distribution<off_t>{0, (off_t{1} << 4 * digits) - 1}(source);
    struct flock claim = lock_on(byte_, F_RDLCK);
    ::fcntl(list_.descriptor(), F_OFD_SETLK, &claim);
    remove_stale();
  }

  /// Their events must have been closed. Copies in exiting threads may take a moment longer.
  ~probe_definitions() {
    for (const std::string& name : defined_)
      for (int i = 0; i < 50 && !remove(group() + "/" + name) && errno == EBUSY; ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }

  /// Adds a place in `code` to an event. Closing an event takes the kernel tens of milliseconds,
  /// however many places it has. While it is armed, the kernel raises the `semaphore`.
  void add(std::size_t event, const file& code, file_offset at,
           std::optional<file_offset> semaphore) {
    // A descriptor reaches a file that is deleted, in a container, or has blanks in its path.
    std::string line = fmt::format("p:{}/{} /proc/self/fd/{}:{:#x}", group(), name_of(event),
                                   code.descriptor(), at.value);
    if (semaphore) line += fmt::format("({:#x})", semaphore->value);
    if (!list_.write(line + "\n"))
      throw error{"the kernel refuses to define a probe: " + errno_text(errno), "",
                  "The file error_log in tracefs may say why."};
    defined_.insert(name_of(event));
  }

  [[nodiscard]] std::uint64_t id_of(std::size_t event) const {
    if (const auto id = tracing_.id_of(group(), name_of(event))) return *id;
    throw lacks("this user may not read the events in tracefs");
  }

 private:
  static constexpr std::string_view prefix = "opcore_";
  static constexpr int digits = 12;

  static error lacks(const std::string& obstacle) {
    return error{
        fmt::format("--probe needs {}: {}", ::geteuid() == 0 ? "more privilege" : "root", obstacle),
        "",
        ::geteuid() == 0 ? "Start the container with: docker run --cap-add SYS_ADMIN"
                         : "Run operf with sudo."};
  }

  static void check_kernel() {
    const utsname host = host_names();
    std::string_view release = host.release;
    const int major = parse_number<int>(take_until(release, '.')).value_or(0);
    // Before, a second place in an event replaced the first.
    if (std::pair{major, parse_number<int>(take_until(release, '.')).value_or(99)} <
        std::pair{5, 5})
      throw error{"--probe needs Linux 5.5", "", "Record without it, or on a newer kernel."};
    perf_event_attr trial = basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    trial.exclude_kernel = 0;
    if (!open_event(trial, 0, -1))
      throw lacks(fmt::format("it takes CAP_{}, or kernel.perf_event_paranoid at 1 or below",
                              capability_for_profiling(this_kernel())));
  }

  static struct flock lock_on(off_t byte, short type) {
    struct flock range {};
    range.l_type = type;
    range.l_whence = SEEK_SET;
    range.l_start = byte;
    range.l_len = 1;
    return range;
  }

  static std::string name_of(std::size_t event) { return fmt::format("image{}", event); }
  [[nodiscard]] std::string group() const {
    return fmt::format("{}{:0{}x}", prefix, byte_, digits);
  }
  [[nodiscard]] std::string list_path() const { return tracing_.path_of("uprobe_events"); }
  [[nodiscard]] bool remove(const std::string& event) const {
    return list_.write("-:" + event + "\n");
  }

  [[nodiscard]] bool is_stale(std::string_view event) const {
    const std::string_view owner = take_until(event, '/');
    if (!owner.starts_with(prefix) || owner.size() != prefix.size() + digits ||
        !event.starts_with("image"))
      return false;
    const auto byte = parse_number<off_t>(owner.substr(prefix.size()), 16);
    struct flock test = lock_on(byte.value_or(0), F_WRLCK);
    return byte && ::fcntl(list_.descriptor(), F_OFD_GETLK, &test) == 0 && test.l_type == F_UNLCK;
  }

  void remove_stale() const {
    std::set<std::string> events;
    for_each_line(read_file(list_path()).value_or(""), [&](std::string_view line) {
      if (take_until(line, ':') == "p") events.emplace(take_word(line));
    });
    for (const std::string& each : events)
      if (is_stale(each)) std::ignore = remove(each);  // Another recorder may have been quicker.
  }

  tracefs tracing_;
  file list_;
  off_t byte_ = 0;
  std::set<std::string> defined_;
};

}  // namespace opcore::detail
