#pragma once

#include <linux/capability.h>

#include <boost/core/noncopyable.hpp>
#include <opcore/record/events/perf_event.hpp>
#include <opcore/record/events/vendor_events.hpp>

namespace opcore::detail {

/// Reads a list such as "0-3,8".
inline std::optional<std::vector<int>> parse_ranges(std::string_view text) {
  constexpr int highest = 65535;
  std::vector<int> numbers;
  for (const std::string_view part : split(trim(text), ',')) {
    const auto first = parse_number<int>(part.substr(0, part.find('-')));
    const auto last = parse_number<int>(part.substr(part.find('-') + 1));
    if (!first || !last || *first > *last || *last > highest) return std::nullopt;
    for (int each = *first; each <= *last; ++each) numbers.push_back(each);
  }
  return numbers;
}

/// All that the planning of events and ring buffers asks of the machine. This class asks the real
/// one, and tests put models of other machines in its place.
class kernel_view : boost::noncopyable {
 public:
  virtual ~kernel_view() = default;

  /// A file of /sys or /proc, trimmed; empty if there is none.
  [[nodiscard]] virtual std::string read(const std::string& path) const {
    return read_setting(path);
  }
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) const {
    return list_directory(folder);
  }
  /// 0 if `perf_event_open` accepts the event, and otherwise its errno.
  [[nodiscard]] virtual int try_event(const perf_event_attr& attr, pid_t tid, int cpu) const {
    return open_event(attr, tid, cpu) ? 0 : errno;
  }
  /// `ulimit -l`, in bytes.
  [[nodiscard]] virtual std::uint64_t locked_memory_limit() const {
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur;
  }
  /// A vendor's event as each kind of core that has it encodes it.
  [[nodiscard]] virtual std::vector<perf_event_attr> vendor_encodings(
      const std::string& name) const {
    return encode_vendor_event(name);
  }

  [[nodiscard]] int paranoid_level() const {
    return parse_number<int>(read("/proc/sys/kernel/perf_event_paranoid")).value_or(2);
  }

  [[nodiscard]] bool has_capability(unsigned number) const {
    const std::string status = read("/proc/self/status");
    return (parse_number(field_of(status, "CapEff"), 16).value_or(0) >> number & 1U) != 0;
  }

  [[nodiscard]] std::vector<int> online_cpus() const {
    auto cpus = parse_ranges(read("/sys/devices/system/cpu/online")).value_or(std::vector<int>{});
    if (cpus.empty())
      for (int i = 0; i < ::sysconf(_SC_NPROCESSORS_ONLN); ++i) cpus.push_back(i);
    return cpus;
  }

  /// What ring buffers may take in all, if no other profiler of this user has any.
  [[nodiscard]] std::uint64_t lockable_memory() const {
    constexpr std::uint64_t unlimited = std::uint64_t{1} << 48U;
    if (has_capability(CAP_IPC_LOCK) || paranoid_level() < 0) return unlimited;
    const auto each = parse_number(read("/proc/sys/kernel/perf_event_mlock_kb")).value_or(516);
    return each * 1024 * online_cpus().size() + std::min(locked_memory_limit(), unlimited);
  }
};

inline const kernel_view& this_kernel() {
  static const kernel_view real;
  return real;
}

inline std::vector<int> online_cpus() { return this_kernel().online_cpus(); }

}  // namespace opcore::detail
