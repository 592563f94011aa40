#pragma once

#include <deque>
#include <memory>
#include <opcore/model/catalog.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/perf/record.hpp>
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
  };

  struct thread {
    std::int32_t tid = 0;
    std::shared_ptr<process> owner{};
    std::string comm{};
    bool exited = false;
    // The catalog's entry for the fields above, and the application that it was made with.
    std::optional<task_id> task{};
    image_id task_app{};
    // The last stack, outermost first. The next one usually shares most of it.
    std::vector<std::pair<frame, stack_id>> recent_stack{};
  };

  explicit process_tracker(catalog& names) : catalog_{names} {}

  process& process_of(std::int32_t pid) { return *shared_process(pid); }

  /// The reference lasts until another thread is asked for.
  thread& thread_of(std::int32_t pid, std::int32_t tid) {
    thread& found = threads_[tid];
    // A dying task is sampled with the pid -1.
    if (!found.owner || (found.owner->pid != pid && pid != -1)) {
      found = {.tid = tid, .owner = shared_process(pid)};
      found.comm = pid == 0 ? "swapper" : leader_comm(pid);
    }
    return found;
  }

  /// `copy_mappings` is false for records that describe a process that was already running.
  void fork(std::int32_t pid, std::int32_t tid, std::int32_t parent_pid, std::int32_t parent_tid,
            std::uint64_t time, bool copy_mappings) {
    const thread& parent = thread_of(parent_pid, parent_tid);
    std::string comm = parent.comm;
    if (pid != parent_pid && pid == tid) {
      auto child = std::make_shared<process>(copy_mappings ? *parent.owner : process{});
      child->pid = pid;
      child->created = time;
      // From now on parent and child generate different code at the same addresses.
      if (const auto inherited = std::exchange(child->generated_code, std::nullopt))
        child->space.reassign(*inherited, generated_code(*child));
      processes_[pid] = std::move(child);
    }
    threads_[tid] = {.tid = tid, .owner = shared_process(pid), .comm = std::move(comm)};
  }

  void exec(std::int32_t pid, std::uint64_t time) {
    process_of(pid) = {.pid = pid, .created = time, .in_exec = true};
    // A thread that calls exec takes the place of the leader, which has just exited.
    thread_of(pid, pid).exited = false;
  }

  void rename(std::int32_t pid, std::int32_t tid, std::string_view comm) {
    thread& renamed = thread_of(pid, tid);
    renamed.comm = comm;
    renamed.task.reset();
  }

  /// A thread is still sampled for a moment after its exit record, so it is forgotten later.
  void exit(std::int32_t tid) {
    const auto found = threads_.find(tid);
    if (found == threads_.end()) return;
    found->second.exited = true;
    found->second.recent_stack = {};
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

  task_id task_of(thread& sampled, image_id app) {
    if (!sampled.task || sampled.task_app != app) {
      sampled.task_app = app;
      sampled.task = catalog_.add(task{.pid = sampled.owner->pid,
                                       .tid = sampled.tid,
                                       .comm = sampled.comm,
                                       .app = app,
                                       .host = host});
    }
    return *sampled.task;
  }

  std::string host;

 private:
  static constexpr std::size_t remembered_exits = 4096;

  const std::shared_ptr<process>& shared_process(std::int32_t pid) {
    auto& found = processes_[pid];
    if (!found) found = std::make_shared<process>(process{.pid = pid});
    return found;
  }

  [[nodiscard]] std::string leader_comm(std::int32_t pid) const {
    const auto leader = threads_.find(pid);
    return leader == threads_.end() ? "" : leader->second.comm;
  }

  void forget(std::int32_t tid) {
    const auto found = threads_.find(tid);
    if (found == threads_.end() || !found->second.exited) return;
    const std::int32_t pid = found->second.owner->pid;
    threads_.erase(found);
    const auto owner = processes_.find(pid);
    if (owner != processes_.end() && owner->second.use_count() == 1) processes_.erase(owner);
  }

  catalog& catalog_;
  boost::unordered_flat_map<std::int32_t, thread> threads_;
  std::unordered_map<std::int32_t, std::shared_ptr<process>> processes_;
  std::deque<std::int32_t> exited_;
};

}  // namespace opcore::detail
