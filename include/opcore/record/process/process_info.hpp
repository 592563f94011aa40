#pragma once

#include <fmt/format.h>
#include <sys/uio.h>

#include <boost/core/noncopyable.hpp>
#include <opcore/base/host.hpp>
#include <opcore/perf/record.hpp>

// What /proc says of a process, as proc(5) describes it.
namespace opcore::detail {

inline std::string proc_path(pid_t pid, std::string_view name) {
  return fmt::format("/proc/{}/{}", pid, name);
}

/// A column of a line of /proc/PID/status, counted from 0 or, if negative, from the end.
inline std::optional<std::uint64_t> status_number(pid_t pid, std::string_view key, int column = 0) {
  const std::string status = read_file(proc_path(pid, "status")).value_or("");
  const auto values = split(field_of(status, key), '\t');
  const auto at =
      static_cast<std::size_t>(column < 0 ? static_cast<int>(values.size()) + column : column);
  return at < values.size() ? parse_number(values[at]) : std::nullopt;
}

/// The unit of the times in /proc, in nanoseconds.
inline std::uint64_t clock_tick() {
  return static_cast<std::uint64_t>(1'000'000'000 / ::sysconf(_SC_CLK_TCK));
}

/// The fields of a process's or thread's `stat` file, by their numbers in proc(5).
class stat_fields : boost::noncopyable {
 public:
  explicit stat_fields(const std::string& path) : text_{read_file(path).value_or("")} {
    // The name in parentheses may hold anything. Field 3 is the first after it.
    fields_ = split(trim(std::string_view{text_}.substr(text_.rfind(')') + 1)), ' ');
  }

  /// False if it could not be read. Nothing else may be asked then.
  explicit operator bool() const { return fields_.size() >= 26; }

  [[nodiscard]] std::uint64_t number(std::size_t field) const {
    return parse_number(fields_[field - 3]).value_or(0);
  }

  /// A field that counts clock ticks, in nanoseconds.
  [[nodiscard]] std::uint64_t time(std::size_t field) const { return number(field) * clock_tick(); }

  [[nodiscard]] bool is_runnable() const { return fields_[0] == "R"; }
  [[nodiscard]] bool is_zombie() const { return fields_[0] == "Z" || fields_[0] == "X"; }
  [[nodiscard]] bool is_exiting() const { return (number(9) & 4U) != 0; }  // PF_EXITING

 private:
  std::string text_;
  std::vector<std::string_view> fields_;
};

/// Times are in nanoseconds, and include the children that it has waited for.
struct process_times {
  std::uint64_t user = 0;
  std::uint64_t kernel = 0;
  std::uint64_t of_children = 0;  ///< Their part of those two.
  std::uint64_t started = 0;      ///< Since boot.
  pid_t parent = 0;
  bool has_exited = false;  ///< It is a zombie.

  static std::optional<process_times> of(pid_t pid) {
    const stat_fields fields{proc_path(pid, "stat")};
    if (!fields) return std::nullopt;
    return process_times{.user = fields.time(14) + fields.time(16),
                         .kernel = fields.time(15) + fields.time(17),
                         .of_children = fields.time(16) + fields.time(17),
                         .started = fields.time(22),
                         .parent = static_cast<pid_t>(fields.number(4)),
                         .has_exited = fields.is_zombie() && fields.number(20) <= 1};
  }
};

/// Nanoseconds in a thread's life. Both are 0 where the kernel keeps no such figures.
struct scheduler_times {
  std::uint64_t running = 0;
  std::uint64_t queued = 0;  ///< Waiting for a CPU.
};

inline scheduler_times schedstat_of(pid_t pid, pid_t tid) {
  const std::string text = read_setting(proc_path(pid, fmt::format("task/{}/schedstat", tid)));
  std::string_view rest = text;
  const std::uint64_t running = parse_number(take_word(rest)).value_or(0);
  return {running, parse_number(take_word(rest)).value_or(0)};
}

/// A process's arguments, with spaces between them. Empty if it has exited.
inline std::string command_line_of(pid_t pid) {
  std::string text = read_file(proc_path(pid, "cmdline")).value_or("");
  std::ranges::replace(text, '\0', ' ');
  return std::string{trim(text)};
}

/// The path of the program that a process or thread runs, as its mappings give it.
inline std::string executable_of(pid_t id) {
  mapping_record executable;
  executable.set_path(read_link(proc_path(id, "exe")));
  return executable.path;
}

/// The processes or threads that a folder of /proc lists.
inline std::vector<pid_t> ids_in(const std::string& folder) {
  std::vector<pid_t> ids;
  for (const std::string& name : list_directory(folder))
    if (const auto id = parse_number<pid_t>(name)) ids.push_back(*id);
  return ids;
}

inline std::vector<pid_t> threads_of(pid_t pid) { return ids_in(proc_path(pid, "task")); }

/// A running thread's memory up to the end of the mapping, or until there is `enough`.
inline std::string read_memory(pid_t tid, std::uint64_t from, std::size_t enough) {
  std::string memory;
  for (std::size_t have = 0, step = std::min<std::size_t>(enough, 16384);
       have == memory.size() && have < enough; have += step, step = have) {
    memory.resize(have + step);
    const iovec ours{&memory[have], step};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process.
    const iovec theirs{reinterpret_cast<void*>(from + have), step};
    memory.resize(have + static_cast<std::size_t>(std::max<ssize_t>(
                             ::process_vm_readv(tid, &ours, 1, &theirs, 1, 0), 0)));
  }
  return memory;
}

/// The mappings in the text of /proc/PID/maps.
inline std::vector<mapping_record> parse_maps(std::string_view text, pid_t pid) {
  std::vector<mapping_record> found;
  for_each_line(text, [&](std::string_view line) {
    std::string_view range = take_word(line);
    const auto start = parse_number(take_until(range, '-'), 16);
    const auto end = parse_number(range, 16);
    const std::string_view access = take_word(line);
    const auto offset = parse_number(take_word(line), 16);
    std::string_view device = take_word(line);
    const auto major_number = parse_number<std::uint32_t>(take_until(device, ':'), 16).value_or(0);
    const auto minor_number = parse_number<std::uint32_t>(device, 16).value_or(0);
    const auto inode = parse_number(take_word(line));
    if (!start || !end || *start >= *end || !offset || !inode || access.size() < 3) return;
    std::string path{trim(line)};
    for (std::size_t at = 0; (at = path.find("\\012", at)) != std::string::npos;)
      path.replace(at, 4, "\n");
    found.push_back({.pid = pid,
                     .start = {*start},
                     .length = *end - *start,
                     .offset = {*offset},
                     .device = makedev(major_number, minor_number),
                     .inode = *inode,
                     .executable = access[2] == 'x'});
    found.back().set_path(path);
  });
  return found;
}

/// A process's mappings at this moment: none if it has exited, and nothing if we may not
/// read them. Each has the id of the thread that showed it.
inline std::optional<std::vector<mapping_record>> mappings_of(pid_t pid) {
  pid_t tid = pid;
  auto text = read_file(proc_path(pid, "maps"));
  if (!text && errno != ENOENT && errno != ESRCH) return std::nullopt;
  // A main thread that has exited shows no mappings.
  for (const pid_t other : text && text->empty() ? threads_of(pid) : std::vector<pid_t>{})
    if (!text || text->empty()) text = read_file(proc_path(tid = other, "maps"));
  std::vector<mapping_record> found = parse_maps(text.value_or(""), pid);
  for (mapping_record& each : found) each.tid = tid;
  return found;
}

/// Whether a debugger, or anything else that uses ptrace, is attached to a thread.
inline bool is_traced(pid_t tid) {
  const std::string status = read_file(proc_path(tid, "status")).value_or("");
  // A tracer outside our pid namespace has no id here, and shows only by stopping the thread.
  return parse_number(field_of(status, "TracerPid")).value_or(0) != 0 ||
         field_of(status, "State").starts_with('t');
}

}  // namespace opcore::detail
