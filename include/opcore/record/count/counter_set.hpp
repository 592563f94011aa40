#pragma once

#include <opcore/record/count/event_counts.hpp>
#include <opcore/record/events/perf_event.hpp>
#include <opcore/record/events/request.hpp>

namespace opcore::detail {

/// The open counters of a run: each event in each place, which is a thread or a CPU.
class counter_set {
 public:
  enum class reach {
    thread,
    descendants,  ///< Also the threads and processes that it goes on to start.
    from_exec,    ///< The same, and the counters start by themselves at exec.
  };

  explicit counter_set(const std::vector<event_request>& events)
      : events_{events}, counters_(events.size()) {}

  /// A thread that has exited is passed over.
  void add_thread(pid_t tid, reach how_far) {
    for (std::size_t i = 0; i < events_.size(); ++i) {
      counter added{tid};
      for (const auto& encoding : events_[i].encodings) {
        perf_event_attr attr = encoding.attr;
        attr.inherit = how_far != reach::thread ? 1 : 0;
        attr.enable_on_exec = how_far == reach::from_exec ? 1 : 0;
        if (!open(added, attr, tid, -1)) return;
      }
      counters_[i].push_back(std::move(added));
    }
  }

  void add_cpu(int cpu) {
    for (std::size_t i = 0; i < events_.size(); ++i) {
      for (const auto& [attr, cpus] : events_[i].encodings) {
        if (!cpus.empty() && std::ranges::find(cpus, cpu) == cpus.end()) continue;
        if (counter added{cpu}; open(added, attr, -1, cpu))
          counters_[i].push_back(std::move(added));
      }
    }
  }

  void clear() {
    for (auto& each : counters_) each.clear();
  }
  [[nodiscard]] bool has_counter_for(std::size_t event) const { return !counters_[event].empty(); }

  void enable() const { control(PERF_EVENT_IOC_ENABLE); }
  void disable() const { control(PERF_EVENT_IOC_DISABLE); }

  /// The increase since the last call, by event, and by place too if they are `separate`.
  std::vector<event_counts::row> take_rows(bool separate) {
    std::vector<event_counts::row> rows;
    for (std::size_t i = 0; i < events_.size(); ++i) {
      const event_request& event = events_[i];
      const std::string modes =
          event.has_modes ? fmt::format("{:d}:{:d}", event.kernel, event.user) : "";
      const std::size_t first = rows.size();
      for (counter& each : counters_[i]) {
        const auto place = separate ? std::optional{each.place} : std::nullopt;
        if (rows.size() == first || rows.back().place != place)
          rows.push_back({event.name, event.mask_text, modes, place});
        rows.back().total.add(each.take());
      }
    }
    return rows;
  }

 private:
  struct counter {
    int place;
    std::vector<file> core_kinds{};
    counter_reading last{};

    counter_reading take() {
      counter_reading sum;
      for (const file& each : core_kinds) {
        const auto reading = read_whole_event(each);
        if (!reading)
          throw error{"cannot read a counter: " + errno_text(errno), "", "Try fewer events."};
        sum.add_core_kind(reading->counted);
      }
      return sum.since(std::exchange(last, sum));
    }
  };

  /// False if the thread has exited.
  static bool open(counter& into, const perf_event_attr& attr, pid_t tid, int cpu) {
    file opened = open_event(attr, tid, cpu);
    const int cause = opened ? 0 : errno;
    if (opened) into.core_kinds.push_back(std::move(opened));
    if (cause == 0 || cause == ESRCH) return cause == 0;
    const std::string place = fmt::format("{} {}", cpu < 0 ? "thread" : "CPU", into.place);
    if (cause == EACCES || cause == EPERM)
      throw error{
          "no permission to count " + place + ": it belongs to another user, or is protected", "",
          "Run ocount with sudo."};
    if (cause == EMFILE || cause == ENFILE)
      throw error{"too many open files: each thread or CPU needs one for each event", "",
                  "Raise the hard limit, as with: sudo prlimit --nofile=1048576 ocount ..."};
    throw error{"cannot open a counter on " + place + ": " + errno_text(cause), "",
                "Try fewer events."};
  }

  void control(unsigned long request) const {
    for (const auto& of_event : counters_)
      for (const counter& each : of_event)
        for (const file& kind : each.core_kinds) ::ioctl(kind.descriptor(), request, 0);
  }

  const std::vector<event_request>& events_;
  std::vector<std::vector<counter>> counters_;  // By event.
};

}  // namespace opcore::detail
