#pragma once

#include <list>
#include <opcore/record/capture/early_files.hpp>
#include <opcore/record/events/event_set.hpp>
#include <opcore/record/runtimes/python_watcher.hpp>

namespace opcore::detail {

/// Keeps a `python_watcher` on each CPU while there is a Python process, and only then.
class python_capture : boost::noncopyable {
 public:
  /// Nanoseconds that a watcher gets to store a sample's frames.
  static constexpr std::uint64_t reading_time = 2'000'000;

  explicit python_capture(const ring_set& rings) : rings_{rings} {}

  python_stacks& stacks() { return stacks_; }
  [[nodiscard]] bool is_watching() const { return is_watching_; }

  /// Call again after `pause`.
  void use(const event_set& events) {
    events.for_each_stack_sampler(
        [&](int cpu, int descriptor, std::uint64_t id, const perf_event_attr& attr) {
          const std::scoped_lock lock{mutex_};
          samplers_[cpu].push_back({descriptor, id, &attr});
        });
    update();
  }

  /// Call before an event is closed.
  void pause() {
    const std::scoped_lock lock{mutex_};
    watchers_.clear();
    samplers_.clear();
    is_watching_ = false;
  }

  /// Call after `stacks()` has gained or lost a process.
  void update() {
    const std::scoped_lock lock{mutex_};
    const bool is_wanted = !stacks_.empty() && !samplers_.empty();
    if (is_watching_.exchange(is_wanted) == is_wanted) return;
    if (!is_wanted) return watchers_.clear();
    try {
      for (const auto& [cpu, each] : samplers_)
        watchers_.emplace_back(cpu, *rings_.of(cpu)->samples, each, stacks_);
    } catch (const std::system_error&) {
      // Samples on the other CPUs are marked as cut.
    }
  }

  /// For the thread that drains the rings. The recorder learns the same in order of time, but may
  /// be too far behind for a short process.
  void note(record raw, std::uint64_t time, const perf_event_attr& writer) {
    if (raw.type() == PERF_RECORD_FORK) {
      const auto [pid, parent] = byte_cursor{raw.body()}.read<std::array<pid_t, 2>>();
      if (pid != parent) stacks_.fork(parent, pid, time);
    }
    if (raw.type() == PERF_RECORD_MMAP2)
      consider(decode_mapping(raw, time, writer), raw.body().substr(32, 24));
  }

  /// The same for a process that is attached to, before that thread starts.
  void note_running(pid_t pid) {
    for (const mapping_record& each : mappings_of(pid).value_or(std::vector<mapping_record>{}))
      consider(each, std::to_string(each.inode));
  }

  /// Nothing if that build's stacks cannot be read.
  std::optional<python::interpreter> add(const python::build& file, const mapping_record& mapped) {
    const auto bias = load_bias(file.segments, mapped.start, mapped.length, mapped.offset);
    if (!bias || !file.offsets) return std::nullopt;
    const auto loaded = python::interpreter::of(file, *bias);
    stacks_.add(mapped.pid, loaded, mapped.time != 0 ? mapped.time : now());
    update();
    return loaded;
  }

 private:
  /// `identity` tells apart the files that have had one path.
  void consider(const mapping_record& mapped, bytes identity) {
    const std::string_view name = base_name(mapped.path);
    if (!mapped.executable || !(name.starts_with("python") || name.starts_with("libpython")))
      return;
    const std::string key = std::string{identity} + mapped.path;
    const auto read_build = [&] {
      const auto elf = elf_file::open(open_mapped_file(mapped), mapped.path);
      return elf ? python::build::of(exports{*elf}) : std::nullopt;
    };
    if (const auto& found = memoized(builds_, key, read_build)) add(*found, mapped);
  }

  const ring_set& rings_;
  python_stacks stacks_;
  std::map<std::string, std::optional<python::build>> builds_;
  std::mutex mutex_;
  std::map<int, std::vector<python_watcher::sampler>> samplers_;  // By CPU.
  std::atomic<bool> is_watching_ = false;
  std::list<python_watcher> watchers_;
};

}  // namespace opcore::detail
