#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <opcore/model/catalog.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/perf/record.hpp>
#include <set>
#include <unordered_map>

namespace opcore::detail {

/// Follows threads and processes through fork, exec, renaming, exit and the reuse of their ids.
class process_tracker {
 public:
  struct process {
    std::int32_t pid = 0;
    std::uint64_t created = 0;
    address_space space{};
    std::optional<image_id> app{};
    bool app_is_certain = false;
    bool in_exec = false;  ///< Between exec and the mapping of the new executable.
    std::optional<image_id> generated_code{};
    std::size_t live_threads = 0;
    std::shared_ptr<const std::string> cmdline{};
  };

  /// For a recorder, which follows running processes. Each may be empty.
  struct observer {
    std::function<void(std::int32_t parent, std::int32_t child)> forked{};
    std::function<void(std::int32_t pid)> called_exec{};
    std::function<void(std::int32_t pid)> ended{};          ///< Its last thread has exited.
    std::function<void(std::int32_t pid)> lacks_cmdline{};  ///< A task is about to be made of it.
    std::function<void(std::int32_t pid)> started_thread{};
  };

  struct thread {
    std::int32_t tid = 0;
    std::shared_ptr<process> owner{};
    std::string comm{};
    std::uint64_t cgroup = 0;
    bool exited = false;
    // The catalog's entry for the fields above, and what else it was made with.
    std::optional<task_id> task{};
    image_id task_app{};
    std::shared_ptr<const std::string> task_cmdline{};
  };

  explicit process_tracker(catalog& catalog) : catalog_{catalog} {}

  process& process_of(std::int32_t pid) { return *shared_process(pid); }

  /// `cgroup` is a sample's, if it has one.
  [[gnu::always_inline]] thread& thread_of(std::int32_t pid, std::int32_t tid,
                                           std::uint64_t cgroup = 0) {
    thread*& found = recent_slot(tid);
    if (found == nullptr || found->tid != tid || found->owner->pid != pid)
      found = &look_up(pid, tid);
    if (cgroup != 0 && std::exchange(found->cgroup, cgroup) != cgroup) found->task.reset();
    return *found;
  }

  /// `copy_mappings` is false for records that describe a process that was already running.
  void fork(std::int32_t pid, std::int32_t tid, std::int32_t parent_pid, std::int32_t parent_tid,
            std::uint64_t time, bool copy_mappings) {
    const thread& parent = thread_of(parent_pid, parent_tid);
    std::string comm = parent.comm;
    const std::uint64_t cgroup = parent.cgroup;
    if (pid != parent_pid && pid == tid) {
      auto child = std::make_shared<process>(copy_mappings ? *parent.owner : process{});
      child->pid = pid;
      child->created = time;
      child->live_threads = 0;
      // From now on parent and child generate different code at the same addresses.
      if (const auto inherited = std::exchange(child->generated_code, std::nullopt))
        child->space.substitute(*inherited, generated_code(*child));
      processes_[pid] = std::move(child);
      if (watcher.forked) watcher.forked(parent_pid, pid);
    } else if (watcher.started_thread) {
      watcher.started_thread(pid);
    }
    // While we attach, a new thread may be found in /proc before its record comes.
    const thread& earlier = threads_[tid];
    if (earlier.owner != shared_process(pid) || earlier.exited) ++process_of(pid).live_threads;
    threads_[tid] = {
        .tid = tid, .owner = shared_process(pid), .comm = std::move(comm), .cgroup = cgroup};
  }

  void exec(std::int32_t pid, std::uint64_t time) {
    // A thread that calls exec takes the place of the leader, which has just exited.
    thread_of(pid, pid).exited = false;
    process_of(pid) = {.pid = pid, .created = time, .in_exec = true, .live_threads = 1};
    if (watcher.called_exec) watcher.called_exec(pid);
  }

  /// For a running process whose mappings we may not read, lest it pass for a thread of the kernel.
  void mark_as_hidden(std::int32_t pid) {
    if (process& hidden = process_of(pid); !hidden.app) {
      hidden.app = image_id::unknown;
      hidden.app_is_certain = true;
    }
  }

  void name_cgroup(std::uint64_t id, std::string_view path) { cgroups_[id] = path; }

  void rename(std::int32_t pid, std::int32_t tid, std::string_view comm) {
    thread& renamed = thread_of(pid, tid);
    renamed.comm = comm;
    renamed.task.reset();
  }

  /// A thread is still sampled for a moment after its exit record, so it is forgotten later.
  void exit(std::int32_t tid) {
    const auto found = threads_.find(tid);
    if (found == threads_.end()) return;
    process& owner = *found->second.owner;
    if (!std::exchange(found->second.exited, true) && owner.live_threads != 0 &&
        --owner.live_threads == 0 && watcher.ended)
      watcher.ended(owner.pid);
    exited_.push_back(tid);
    if (exited_.size() <= remembered_exits) return;
    forget(exited_.front());
    exited_.pop_front();
  }

  /// The first file mapped after exec is the executable. For a process whose exec we did not see,
  /// a file that has the process's name is a better guess than the first one.
  void consider_as_app(process& owner, image_id mapped) {
    if (owner.app_is_certain || catalog_[mapped].kind != image_kind::file) return;
    constexpr std::size_t comm_length = 15;
    const auto name = base_name(catalog_[mapped].path).substr(0, comm_length);
    if (!owner.app || name == leader_comm(owner.pid)) owner.app = mapped;
    owner.app_is_certain = std::exchange(owner.in_exec, false);
  }

  image_id generated_code(process& owner) {
    if (!owner.generated_code)
      owner.generated_code = catalog_.add(image{.kind = image_kind::anonymous,
                                                .path = "[anon]",
                                                .pid = owner.pid,
                                                .created = owner.created});
    return *owner.generated_code;
  }

  [[gnu::always_inline]] task_id task_of(thread& sampled, image_id app) {
    if (!sampled.task || sampled.task_app != app || sampled.task_cmdline != sampled.owner->cmdline)
      make_task(sampled, app);
    return *sampled.task;
  }

  /// With its process's executable, if that is known.
  task_id task_of(thread& found) {
    return task_of(found, found.owner->app.value_or(image_id::unknown));
  }
  task_id task_of(std::int32_t pid, std::int32_t tid) { return task_of(thread_of(pid, tid)); }

  [[nodiscard]] std::string leader_comm(std::int32_t pid) const {
    const auto leader = threads_.find(pid);
    return leader == threads_.end() ? "" : leader->second.comm;
  }

  /// It may be a little off after ids have been reused.
  [[nodiscard]] std::size_t live_thread_count() const {
    return excess(threads_.size(), exited_.size());
  }

  /// Those that have a thread left, from the oldest.
  [[nodiscard]] std::vector<std::int32_t> live_processes() const {
    std::vector<std::int32_t> live;
    for (const auto& [pid, each] : processes_)
      if (each && each->live_threads != 0) live.push_back(pid);
    std::ranges::sort(live, {}, [&](auto pid) {
      return std::pair{processes_.at(pid)->created, pid};
    });
    return live;
  }

  /// Goes on from the state of another catalog, whose images `translate` brings into ours.
  template <class Translate>
  void succeed(process_tracker& earlier, Translate translate) {
    // Only the last few to exit can still be sampled.
    for (; earlier.exited_.size() > 64; earlier.exited_.pop_front())
      earlier.forget(earlier.exited_.front());
    threads_ = std::move(earlier.threads_);
    recent_ = earlier.recent_ = {};
    exited_ = std::move(earlier.exited_);
    std::set<process*> carried;
    for (auto& [tid, each] : threads_) {
      each.task.reset();
      if (const auto path = earlier.cgroups_.find(each.cgroup); path != earlier.cgroups_.end())
        cgroups_.insert(*path);
      process& owner = *each.owner;
      if (!carried.insert(&owner).second) continue;
      if (earlier.processes_[owner.pid] == each.owner) processes_[owner.pid] = each.owner;
      owner.space.reassign(translate);
      for (auto* image : {&owner.app, &owner.generated_code})
        if (*image) *image = translate(**image);
    }
  }

  std::string host;
  observer watcher;
  /// Gives the path of a cgroup that no record has named, from its id and a thread in it.
  std::function<std::string(std::uint64_t, std::int32_t)> find_cgroup;

 private:
  static constexpr std::size_t remembered_exits = 4096;

  thread*& recent_slot(std::int32_t tid) {
    return recent_[static_cast<std::uint32_t>(tid) % recent_.size()];
  }

  thread& look_up(std::int32_t pid, std::int32_t tid) {
    thread& found = threads_[tid];
    // A dying task is sampled with the pid -1.
    if (!found.owner || (found.owner->pid != pid && pid != -1)) {
      found = {.tid = tid, .owner = shared_process(pid)};
      found.comm = pid == 0 ? "swapper" : leader_comm(pid);
      ++found.owner->live_threads;
    }
    return found;
  }

  void make_task(thread& sampled, image_id app) {
    const auto& cmdline = sampled.owner->cmdline;
    if (!cmdline && watcher.lacks_cmdline) watcher.lacks_cmdline(sampled.owner->pid);
    sampled.task_app = app;
    sampled.task_cmdline = cmdline;
    sampled.task = catalog_.add(task{.pid = sampled.owner->pid,
                                     .tid = sampled.tid,
                                     .comm = sampled.comm,
                                     .app = app,
                                     .host = host,
                                     .cgroup = cgroup_of(sampled),
                                     .cmdline = cmdline ? *cmdline : ""});
  }

  const std::shared_ptr<process>& shared_process(std::int32_t pid) {
    auto& found = processes_[pid];
    if (!found) found = std::make_shared<process>(process{.pid = pid});
    return found;
  }

  const std::string& cgroup_of(const thread& sampled) {
    const auto [entry, is_new] = cgroups_.try_emplace(sampled.cgroup);
    if (is_new && sampled.cgroup != 0 && find_cgroup)
      entry->second = find_cgroup(sampled.cgroup, sampled.tid);
    return entry->second;
  }

  void forget(std::int32_t tid) {
    const auto found = threads_.find(tid);
    if (found == threads_.end() || !found->second.exited) return;
    const std::int32_t pid = found->second.owner->pid;
    recent_slot(tid) = nullptr;
    threads_.erase(found);
    const auto owner = processes_.find(pid);
    if (owner != processes_.end() && owner->second.use_count() == 1) processes_.erase(owner);
  }

  catalog& catalog_;
  std::unordered_map<std::int32_t, thread> threads_;
  std::array<thread*, 256> recent_{};  // By the low bits of their ids.
  std::unordered_map<std::int32_t, std::shared_ptr<process>> processes_;
  std::deque<std::int32_t> exited_;
  std::unordered_map<std::uint64_t, std::string> cgroups_;
};

}  // namespace opcore::detail
