#pragma once

#include <linux/hw_breakpoint.h>

#include <map>
#include <opcore/base/duration.hpp>
#include <opcore/record/capture/cpu_throttle.hpp>
#include <opcore/record/events/perf_event.hpp>
#include <opcore/record/process/process_info.hpp>
#include <opcore/unwind/stack_walker.hpp>

namespace opcore::detail {

/// Completes stacks that are deeper than the kernel's 64 KiB copy, without stopping the thread.
///
/// The outer part is read from the running process, later than the sample, so it needs proof that
/// it is the same. A hardware watchpoint is set on the slot of one return address, and then the
/// memory above it is read. Any new call through that slot writes to it. So while the watchpoint
/// has not fired, a sample that returns through the slot has the outer frames that were read.
///
/// A watchpoint sees one thread's writes. So the proof holds for a fiber's stack only while its
/// process has no other thread.
///
/// A debugger needs all of a thread's debug registers, so a traced thread gets no watchpoint.
class deep_stacks {
 public:
  stack_anchor anchor_for(const user_state& user) {
    const auto found = threads_.find(user.tid);
    if (found == threads_.end() || user.time <= found->second.read_at) return {};
    watch& known = found->second;
    if (known.point && user.time > known.quiet_until) {
      known.quiet_until = now();
      if (read_event(known.point) != 0) known.point = {};
    }
    if (!known.point) return {};
    if (known.elsewhere) return {.outer = {*known.elsewhere, known.memory}, .slot = known.slot};
    return {.outer = {known.slot, known.memory}};
  }

  /// Call after each walk. A cut stack sets up the proof for the thread's later samples.
  void learn(const user_state& user, stack_end end, const stack_anchor& anchor) {
    if (anchor.was_used) threads_[user.tid].used_at = user.time;
    if (end != stack_end::beyond_copy || anchor.was_used || !anchor.proposed ||
        user.stack.empty() || !watchpoints_work())
      return;
    watch& known = threads_[user.tid];
    if (user.time <= known.read_at || user.time < known.next_try) return;
    const std::uint64_t start = now();
    known = {};
    if (!is_traced(user.tid)) known.point = watchpoint(user.tid, *anchor.proposed);
    known.slot = *anchor.proposed;
    known.elsewhere = anchor.proposed_elsewhere;
    if (known.point)
      known.memory = known.elsewhere
                         ? read_memory(user.tid, *known.elsewhere, goroutine_stack_limit)
                         : read_memory(user.tid, known.slot, usual_stack_limit);
    // A goroutine stays on its thread while it calls C, or is called from C.
    if (known.point && !known.elsewhere &&
        !reaches_own_stack_top(user.pid, user.tid, known.slot, known.memory.size())) {
      known.is_on_fiber = true;
      if (status_number(user.pid, "Threads") != 1) known = {};
    }
    known.used_at = known.read_at = now();
    // A stack that keeps changing must not cost more than a fiftieth of a CPU.
    known.next_try = known.read_at + 50 * (known.read_at - start);
  }

  void note_new_thread(pid_t pid) {
    const auto found = threads_.find(pid);
    if (found != threads_.end() && found->second.is_on_fiber) found->second.point = {};
  }

  /// Frees the debug registers of threads whose stacks are no longer deep.
  void forget_idle() {
    const std::uint64_t time = now();
    std::erase_if(threads_,
                  [&](const auto& each) { return each.second.used_at + 1'000'000'000 < time; });
  }

  [[nodiscard]] bool has_watchpoints() const {
    return std::ranges::any_of(threads_, [](const auto& each) { return !!each.second.point; });
  }

  /// Frees the debug registers of threads that a tracer has attached to. Nothing tells us of that,
  /// so call it often: it limits itself to a hundredth of a CPU.
  void yield_to_tracers() {
    if (threads_.empty()) return;
    tracer_checks_.run([&] {
      for (auto& [tid, known] : threads_)
        if (known.point && is_traced(tid)) known.point = {};
    });
  }

 private:
  static constexpr std::size_t usual_stack_limit = std::size_t{8} << 20U;
  static constexpr std::size_t goroutine_stack_limit = 65536;

  struct watch {
    file point;
    std::uint64_t slot = 0;
    std::optional<std::uint64_t> elsewhere;  ///< Where `memory` starts, if not at the slot.
    bool is_on_fiber = false;
    std::string memory;
    std::uint64_t read_at = 0;
    std::uint64_t quiet_until = 0;
    std::uint64_t used_at = 0;
    std::uint64_t next_try = 0;
  };

  /// Whether `size` readable bytes from `start` run up to the top of the stack that a thread was
  /// started on. A fiber's stack, on which any thread may run, lies elsewhere.
  static bool reaches_own_stack_top(pid_t pid, pid_t tid, std::uint64_t start, std::uint64_t size) {
    std::uint64_t top = 0;
    if (pid == tid) {
      const stat_fields fields{proc_path(pid, "stat")};
      top = fields ? fields.number(28) : 0;
    } else if (std::size_t length = 0; ::syscall(SYS_get_robust_list, tid, &top, &length) != 0) {
      // glibc keeps that list's head in the thread's descriptor, at the top of its stack.
      return false;
    }
    return top != 0 && top - start < size;
  }

  /// It switches itself off at its first hit, so it costs the thread one exception at most.
  static file watchpoint(pid_t tid, std::uint64_t address) {
    perf_event_attr attr = basic_attributes(PERF_TYPE_BREAKPOINT, 0);
    attr.bp_type = HW_BREAKPOINT_W;
    attr.bp_addr = address;
    attr.bp_len = HW_BREAKPOINT_LEN_8;
    attr.sample_period = 1;
    attr.pinned = 1;
    file point = open_event(attr, tid, -1);
    return point && ::ioctl(point.descriptor(), PERF_EVENT_IOC_REFRESH, 1) == 0 ? std::move(point)
                                                                                : file{};
  }

  /// A hypervisor may accept watchpoints and never fire them, which would prove anything.
  static bool watchpoints_work() {
    static const bool work = [] {
      volatile std::uint64_t target = 0;
      const file point = watchpoint(0, reinterpret_cast<std::uint64_t>(&target));
      target = 1;
      return point && read_event(point) == 1;
    }();
    return work;
  }

  std::map<pid_t, watch> threads_;
  cpu_throttle tracer_checks_{100};
};

}  // namespace opcore::detail
