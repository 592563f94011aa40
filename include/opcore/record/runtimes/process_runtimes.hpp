#pragma once

#include <opcore/record/runtimes/node_launch.hpp>
#include <opcore/record/runtimes/python_capture.hpp>
#include <opcore/runtimes/hotspot/runtime.hpp>
#include <opcore/runtimes/python/runtime.hpp>
#include <opcore/runtimes/v8/runtime.hpp>
#include <opcore/symbols/jit_files.hpp>

namespace opcore::detail {

/// Knows which runtimes each process has loaded, and lets them take part in unwinding its samples.
class process_runtimes : boost::noncopyable {
 public:
  /// `node` may be null.
  process_runtimes(const ring_set& rings, node_launch* node) : python_{rings}, node_{node} {}

  python_capture& python() { return python_; }

  /// Gives the lines that the perf map of a process has gained.
  std::function<std::string(pid_t)> read_perf_map;

  /// Whether some runtime is read after its samples, which should then not be long after.
  [[nodiscard]] bool reads_late() const {
    return std::ranges::any_of(processes_, [](const auto& each) {
      return std::get<0>(each.second.all) || std::get<1>(each.second.all);
    });
  }

  void note_mapping(const mapping_record& mapped, const elf_file& code) {
    const known_file& found = identify(code);
    if (found.python) add_python(*found.python, mapped);
    const auto bias = found.java
                          ? load_bias(code.segments(), mapped.start, mapped.length, mapped.offset)
                          : std::nullopt;
    if (bias && !slot<hotspot::runtime>(mapped.pid))
      slot<hotspot::runtime>(mapped.pid) = std::make_shared<hotspot::runtime>(
          *found.java, *bias, memory_of(mapped.pid),
          [pid = mapped.pid] { return is_memory_forbidden(pid); });
    // It maps part of its file a second time, near its generated code.
    if (!found.is_node || slot<v8::runtime>(mapped.pid)) return;
    slot<v8::runtime>(mapped.pid) =
        std::make_shared<v8::runtime>([this, pid = mapped.pid] { return read_perf_map(pid); });
    if (mapped.time == 0) slot<v8::runtime>(mapped.pid)->read_history();
    if (node_ != nullptr) node_->note_process(mapped.pid);
  }

  void note_dump(pid_t pid) {
    if (processes_.contains(pid) && slot<v8::runtime>(pid)) slot<v8::runtime>(pid)->note_dump();
  }

  /// The child of a JVM or of node only calls exec, and runs its parent's code until then.
  void fork(pid_t parent, pid_t child, std::uint64_t time) {
    processes_.erase(child);
    if (!processes_.contains(parent)) return;
    processes_[child] = process{processes_[parent]};
    if (auto& copy = slot<python::runtime>(child)) {
      python_.stacks().add(child, copy->loaded(), time);
      copy = make_python(copy->loaded());
    }
  }

  /// It has ended, or called exec.
  void forget(pid_t pid, std::uint64_t time) {
    processes_.erase(pid);
    python_.stacks().remove(pid, time);
  }

  /// Call when all samples up to `time` have been unwound.
  void end_round(std::uint64_t time) {
    python_.stacks().forget_until(time);
    python_.update();
  }

  [[nodiscard]] bool has_any(pid_t pid) const { return processes_.contains(pid); }

  /// For a process that `has_any`. Calls `unwind(guide)`, which appends to `frames`.
  template <class Unwind>
  stack_end guide(const user_state& user, std::vector<frame>& frames, runtime_context& context,
                  Unwind unwind) {
    process& owner = processes_.at(user.pid);
    const std::size_t first = frames.size();
    guide_.registers.clear();
    guide_.keeps_frame_pointers = !std::get<std::shared_ptr<hotspot::runtime>>(owner.all);
    guide_.step = [&](const generated_frame& callee) {
      std::optional<guided_step> taken;
      for_each(owner, [&]<Runtime R>(R& each) {
        if constexpr (UnwindingRuntime<R>)
          if (!taken) taken = each.step(callee, user, context);
      });
      return taken;
    };
    guide_.finish = [&](stack_end end) {
      native_stack stack{user,
                         {frames.begin() + static_cast<long>(first), frames.end()},
                         std::move(guide_.registers),
                         end};
      stack.registers.resize(stack.frames.size());
      if (owner.problem) warn_if_used(owner, stack, context.catalog);
      for_each(owner, [&](Runtime auto& each) { each.translate(stack, context); });
      frames.resize(first);
      frames.insert(frames.end(), stack.frames.begin(), stack.frames.end());
      guide_.registers = std::move(stack.registers);
      return stack.end;
    };
    return unwind(&guide_);
  }

 private:
  struct process {
    /// The JVM is first, because it knows its frames by their depth in the walk.
    std::tuple<std::shared_ptr<hotspot::runtime>, std::shared_ptr<v8::runtime>,
               std::shared_ptr<python::runtime>>
        all{};
    /// Why a file's stacks stay native, and its path.
    std::optional<std::pair<notice, std::string>> problem{};
  };

  struct known_file {
    std::optional<python::build> python;
    std::optional<hotspot::build> java;
    bool is_node = false;
  };

  template <Runtime R>
  std::shared_ptr<R>& slot(pid_t pid) {
    return std::get<std::shared_ptr<R>>(processes_[pid].all);
  }

  template <class Visit>
  static void for_each(process& owner, Visit visit) {
    std::apply([&](auto&... each) { ((each ? visit(*each) : void()), ...); }, owner.all);
  }

  const known_file& identify(const elf_file& code) {
    constexpr std::size_t most_files = 16384;
    if (files_.size() > most_files) files_.clear();
    const file_status& status = code.status();
    return memoized(files_, {status.st_dev, status.st_ino, to_nanoseconds(status.st_ctim)}, [&] {
      const exports names{code};
      return known_file{python::build::of(names), hotspot::build::of(names), v8::is_node(names)};
    });
  }

  void add_python(const python::build& file, const mapping_record& mapped) {
    if (!file.offsets) processes_[mapped.pid].problem.emplace(file.problem, mapped.path);
    if (const auto loaded = python_.add(file, mapped))
      slot<python::runtime>(mapped.pid) = make_python(*loaded);
  }

  std::shared_ptr<python::runtime> make_python(const python::interpreter& loaded) {
    return std::make_shared<python::runtime>(
        loaded, python::runtime::host{
                    [this](const user_state& of) { return python_.stacks().take(of.tid, of.time); },
                    [](const user_state& of) { return is_memory_forbidden(of.pid); }, read_source});
  }

  static std::string read_source(const user_state& of, const std::string& path) {
    constexpr std::size_t longest = std::size_t{16} << 20U;
    const bool is_absolute = path.starts_with('/');
    file source = file::open_regular(proc_path(of.pid, is_absolute ? "root" : "cwd/") + path);
    if (!source && is_absolute && !exists(proc_path(of.pid, "root")))
      source = file::open_regular(path);
    return source ? source.read_at(0, std::min<std::uint64_t>(source.size(), longest)) : "";
  }

  static void warn_if_used(process& owner, const native_stack& stack, catalog& catalog) {
    if (std::ranges::any_of(stack.frames, [&](frame each) {
          return catalog[each.image].path == owner.problem->second;
        }))
      catalog.warn(owner.problem->first);
  }

  python_capture python_;
  node_launch* node_;
  std::map<std::tuple<dev_t, ino_t, std::uint64_t>, known_file> files_;
  std::unordered_map<pid_t, process> processes_;
  walk_guide guide_;
};

}  // namespace opcore::detail
