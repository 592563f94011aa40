#pragma once

#include <bit>
#include <boost/container/small_vector.hpp>
#include <opcore/base/architecture.hpp>
#include <opcore/base/duration.hpp>
#include <opcore/model/catalog.hpp>
#include <set>

namespace opcore::detail {

/// A probed function or marker.
struct probe_subject {
  file_offset start{};
  std::string marker{};  ///< `PROVIDER:NAME`; empty for a function that has code of its own.
  bool is_only_inlined = false;  ///< Then it is counted as a marker is, and `marker` is its name.
  bool is_go = false;
  bool escapes = false;  ///< It may end by jumping to code that has no probes.
  /// The probed functions that it may end by jumping to, and from where.
  std::map<const probe_subject*, file_offset> tail_calls{};
};

/// A probed instruction. It may have several of these roles.
struct probe_site {
  bool resumes = false;  ///< A function that escapes comes back here.
  const probe_subject* enters = nullptr;
  const probe_subject* marks = nullptr;
  std::optional<file_offset> semaphore{};
  const probe_subject* goes_on = nullptr;    ///< The jump before this one was not taken.
  const probe_subject* repeats = nullptr;    ///< It may jump back to the function's entry.
  std::vector<const probe_subject*> ends{};  ///< It returns from these.
  /// Inlined copies of these begin here, in the function that starts at `holder`.
  std::set<const probe_subject*> inlines{};
  file_offset holder{};
};

/// A thread at a probe, before the instruction has run.
struct probe_hit {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  task_id task{};
  std::uint64_t time = 0;
  image_id image{};
  runtime_address at{};
  std::uint64_t stack_pointer = 0;
  std::uint64_t goroutine = 0;       ///< Meaningful in Go's code.
  runtime_address return_address{};  ///< Meaningful at an entry or a return, as is `caller`.
  std::optional<frame> caller{};
  bool is_return_probed = false;  ///< A site that `resumes` is at the return address.
};

/// Pairs the beginnings of calls with their ends. A call is known by its stack pointer, not by its
/// order in a thread, so exceptions, `longjmp`, signals and coroutines cannot put the pairs out of
/// step. Go moves its stacks, so its calls are known by their order in a goroutine.
class call_tracker {
 public:
  /// Hits come in order of time.
  void add(const probe_site& site, const probe_hit& hit, catalog& catalog) {
    constexpr std::size_t most_open = 1'000'000;
    if (open_count_ > most_open) abandon_all();
    if (site.resumes) resume(hit);
    if (site.enters != nullptr) enter(*site.enters, hit, catalog);
    if (site.goes_on != nullptr) expect_repeat(*site.goes_on, hit, false);
    if (site.repeats != nullptr) expect_repeat(*site.repeats, hit, true);
    if (!site.ends.empty()) leave(site, hit);
  }

  /// Adds calls that have no duration.
  void count(stack_id stack, task_id task, std::uint64_t calls = 1) {
    group_for(stack, task, std::nullopt).calls += calls;
  }

  /// Counts the calls in progress, and gives up waiting for their ends.
  void abandon_all() {
    for (auto& each : open_) abandon(each.second, 0);
    open_.clear();
  }

  /// The calls that have ended since the last time.
  std::vector<call_group> take() {
    std::vector<call_group> taken;
    taken.reserve(groups_.size());
    for (const auto& each : groups_) taken.push_back(each.second);
    groups_.clear();
    return taken;
  }

 private:
  using place = std::pair<std::int32_t, std::uint64_t>;
  /// A function in one thread or goroutine.
  using activity = std::pair<place, const probe_subject*>;

  struct open_call {
    activity of;
    image_id image;
    stack_id stack;
    task_id task;
    runtime_address return_address;
    std::uint64_t began;
    std::uint64_t covered_before;
    bool may_repeat = false;
  };
  /// Outermost first: a call and its tail calls, or all calls of a goroutine.
  using chain = boost::container::small_vector<open_call, 1>;

  struct recursion {
    std::size_t open = 0;
    std::uint64_t covered = 0;  ///< By calls that have ended, each moment counted once.
  };

  static place place_of(const probe_subject& subject, const probe_hit& hit) {
    return {hit.pid, subject.is_go ? hit.goroutine : hit.stack_pointer};
  }

  /// Durations share a group if their first six bits agree, so they differ by 3% at most.
  call_group& group_for(stack_id stack, task_id task, std::optional<std::uint64_t> duration) {
    const int dropped = std::max(static_cast<int>(std::bit_width(duration.value_or(0))) - 6, 0);
    const std::uint64_t band = duration ? *duration >> dropped << dropped : ~std::uint64_t{0};
    return groups_
        .try_emplace({pack(stack, task), band},
                     call_group{.stack = stack, .task = task, .is_timed = duration.has_value()})
        .first->second;
  }

  /// Where `last` has jumped to `subject`. Nothing if it has ended unseen and this is a new call.
  static std::optional<frame> tail_call(const open_call& last, const probe_subject& subject,
                                        const probe_hit& hit) {
    const auto& known = last.of.second->tail_calls;
    const auto jump = known.find(&subject);
    if (jump == known.end() || last.return_address != hit.return_address) return std::nullopt;
    return frame{last.image, jump->second};
  }

  void enter(const probe_subject& subject, const probe_hit& hit, catalog& catalog) {
    chain& calls = open_[place_of(subject, hit)];
    if (!calls.empty() && calls.back().of.second == &subject &&
        std::exchange(calls.back().may_repeat, false))
      return;
    std::optional<frame> caller =
        calls.empty() ? std::nullopt : tail_call(calls.back(), subject, hit);
    if (!caller && may_go_on(calls, subject, hit))
      caller = frame{calls.back().image, calls.back().of.second->start};
    if (!caller && !subject.is_go) abandon(calls, 0);
    if (!caller) caller = hit.caller;
    const stack_id above = caller ? catalog.add(stack_id::empty, *caller) : stack_id::empty;
    const activity of{{hit.pid, subject.is_go ? hit.goroutine : hit.tid}, &subject};
    recursion& depth = recursions_[of];
    ++depth.open;
    ++open_count_;
    calls.push_back({of, hit.image, catalog.add(above, frame{hit.image, subject.start}), hit.task,
                     hit.return_address, hit.time, depth.covered});
  }

  /// Whether `subject` was reached through unknown code by a call whose return we would have seen.
  static bool may_go_on(const chain& calls, const probe_subject& subject, const probe_hit& hit) {
    return !calls.empty() && calls.back().of.second->escapes &&
           calls.front().of.second != &subject &&
           calls.back().return_address == hit.return_address && hit.is_return_probed;
  }

  void expect_repeat(const probe_subject& subject, const probe_hit& hit, bool is_expected) {
    const auto found = open_.find(place_of(subject, hit));
    if (found != open_.end() && found->second.back().of.second == &subject)
      found->second.back().may_repeat = is_expected;
  }

  void resume(const probe_hit& hit) {
    const std::uint64_t popped = host_architecture == architecture::x86_64 ? 8 : 0;
    const auto found = open_.find({hit.pid, hit.stack_pointer - popped});
    if (found == open_.end() || found->second.back().return_address != hit.at) return;
    end(found->second, 0, hit.time);
    open_.erase(found);
  }

  void leave(const probe_site& site, const probe_hit& hit) {
    const bool is_go = site.ends.front()->is_go;
    const auto found = open_.find(place_of(*site.ends.front(), hit));
    if (found == open_.end()) return;
    chain& calls = found->second;
    const auto last = std::find_if(calls.rbegin(), calls.rend(), [&](const open_call& each) {
      return each.return_address == hit.return_address &&
             std::ranges::find(site.ends, each.of.second) != site.ends.end();
    });
    if (last == calls.rend()) return;
    auto first = static_cast<std::size_t>(calls.rend() - last) - 1;
    if (is_go) abandon(calls, first + 1);  // A panic has unwound them.
    while (first > 0 && (!is_go || (calls[first - 1].return_address == hit.return_address &&
                                    calls[first - 1].of.second != calls[first].of.second)))
      --first;
    end(calls, first, hit.time);
    if (calls.empty()) open_.erase(found);
  }

  void end(chain& calls, std::size_t kept, std::uint64_t time) {
    while (calls.size() > kept) {
      const open_call& call = calls.back();
      const std::uint64_t duration = excess(time, call.began);
      recursion& depth = recursions_[call.of];
      const std::uint64_t recursive = std::min(duration, depth.covered - call.covered_before);
      depth.covered += duration - recursive;
      call_group& group = group_for(call.stack, call.task, duration);
      ++group.calls;
      group.total += duration;
      group.recursive += recursive;
      group.longest = std::max(group.longest, duration);
      pop(calls);
    }
  }

  void abandon(chain& calls, std::size_t kept) {
    for (; calls.size() > kept; pop(calls)) count(calls.back().stack, calls.back().task);
  }

  void pop(chain& calls) {
    if (--recursions_[calls.back().of].open == 0) recursions_.erase(calls.back().of);
    --open_count_;
    calls.pop_back();
  }

  boost::unordered_flat_map<place, chain> open_;  // No chain in it is empty.
  boost::unordered_flat_map<activity, recursion> recursions_;
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, call_group> groups_;
  std::size_t open_count_ = 0;
};

}  // namespace opcore::detail
