#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/model/unsampled.hpp>
#include <opcore/record/cpu_time/snapshot.hpp>
#include <unordered_map>

namespace opcore::detail {

/// Compares each thread's CPU time with the time that its samples stand for, and finds the cause of
/// the difference:
///
/// - Without permission, the sampling timer's ticks in the kernel give no sample.
/// - A thread has a timer on each CPU, and the unfinished period of each is never sampled.
/// - Events end before the process does. Only the parent's total has the rest of its exit.
class cpu_time_ledger {
 public:
  struct sampling {
    std::uint64_t period = 0;  ///< Nanoseconds of CPU time between samples.
    std::size_t cpus = 1;
    bool hides_kernel = false;
    /// For an event that is no clock, such as cycles: a first guess at its count in a nanosecond.
    std::optional<double> guessed_rate{};
  };

  /// Time that a thread used between `from` and `until`, and that no sample stands for.
  struct charge {
    task_id task{};
    unsampled_cause cause{};
    std::uint64_t time = 0;
    std::uint64_t from = 0;
    std::uint64_t until = 0;
  };

  /// `start` has the threads that were there already.
  cpu_time_ledger(const sampling& how, const cpu_time_snapshot& start)
      : how_{how}, settled_at_{start.time} {
    for (const auto& each : start.threads)
      accounts_[each.tid] = {.seen_at = start.time, .settled_at = start.time, .last_reading = each};
  }

  /// The event's count in a nanosecond, as measured so far.
  [[nodiscard]] double rate() const {
    constexpr double weight_of_guess = 50e6;
    if (!how_.guessed_rate) return 1;
    // The kernel's share comes in ticks, so what it leaves says little where that is small.
    const auto time = static_cast<double>(excess(measured_time_, measured_hidden_));
    const double trust = std::min(1.0, (time + 1) / static_cast<double>(measured_hidden_ + 1));
    return (trust * measured_count_ + *how_.guessed_rate * weight_of_guess) /
           (trust * time + weight_of_guess);
  }

  [[nodiscard]] bool has_exited(pid_t tid) const {
    const auto found = accounts_.find(tid);
    return found == accounts_.end() || found->second.exited_at;
  }

  void start_thread(pid_t tid, std::uint64_t time) {
    if (auto earlier = accounts_.extract(tid)) replaced_.push_back(earlier.mapped());
    accounts_[tid] = {.seen_at = time, .settled_at = time};
  }

  void add_sample(pid_t tid, task_id task, std::uint64_t weight) {
    account& owner = account_of(tid);
    owner.task = task;
    owner.new_weight += weight;
    owner.is_unfollowed = false;
  }

  /// The thread's events have ended. So has the thread, unless it runs a set-user-ID program.
  void note_exit(pid_t tid, task_id task, std::uint64_t time) {
    account& owner = account_of(tid);
    owner.task = task;
    owner.exited_at = time;
  }

  /// All that a thread has used on one CPU. Each CPU reports that when the thread exits.
  void note_time_on_cpu(pid_t tid, std::uint64_t time) {
    const auto found = accounts_.find(tid);
    if (found == accounts_.end() || !found->second.exited_at) return;
    ++found->second.reports;
    found->second.reported += time;
    found->second.reported_unfinished += time % how_.period;
  }

  /// Call when all records up to the snapshot's time have been seen. It leaves what is less than a
  /// period for later, except for threads that have exited.
  std::vector<charge> settle(const cpu_time_snapshot& present) { return settle(present, false); }
  /// The same at the end of the recording, which leaves nothing.
  std::vector<charge> close(const cpu_time_snapshot& present) { return settle(present, true); }

  /// Settles with the threads that have exited, because the ids of tasks are about to change.
  std::vector<charge> forget_tasks(std::uint64_t time) {
    std::vector<charge> charges = settle({.time = time}, false);
    ended_.clear();
    for (auto& each : accounts_) each.second.task.reset();
    return charges;
  }

  /// Who is charged with time that belongs to no known thread.
  task_id first_process{};

 private:
  static constexpr std::uint64_t longest_tick = 10'000'000;

  struct account {
    std::optional<task_id> task{};
    std::uint64_t seen_at = 0;  ///< When it started, or was last read.
    std::uint64_t settled_at = 0;
    std::optional<cpu_time_snapshot::thread> last_reading{};
    std::optional<std::uint64_t> exited_at{};
    std::size_t reports = 0;  ///< Of its time on a CPU, at its exit.
    std::uint64_t reported = 0;
    std::uint64_t reported_unfinished = 0;
    bool is_unfollowed = false;
    std::uint64_t used = 0;
    std::uint64_t in_kernel = 0;
    std::uint64_t new_weight = 0;  ///< Of its samples since it was last settled.
    std::uint64_t sampled = 0;
    std::uint64_t charged = 0;
    std::uint64_t charged_to_kernel = 0;
  };

  account& account_of(pid_t tid) {
    return accounts_.try_emplace(tid, account{.seen_at = settled_at_, .settled_at = settled_at_})
        .first->second;
  }

  [[nodiscard]] bool has_total(const account& owner) const {
    return owner.exited_at && owner.reports >= how_.cpus;
  }

  void apply_end(account& owner) {
    if (!has_total(owner)) {
      unexplained(owner);
      return add_time(owner, excess(owner.sampled + owner.charged, owner.used));
    }
    // A thread that started while we attached may have had two sets of events.
    const std::uint64_t total = owner.reported / (owner.reports / how_.cpus);
    // What /proc said after the exit is complete, and has no time that a hypervisor took.
    const bool was_read_since = owner.last_reading && owner.last_reading->is_exiting;
    const std::uint64_t most =
        was_read_since ? 0 : excess(*owner.exited_at, owner.seen_at) + longest_tick;
    add_time(owner, std::min(excess(total, owner.used), most));
  }

  [[nodiscard]] std::uint64_t known_kernel_time(const account& owner) const {
    return how_.hides_kernel ? excess(owner.in_kernel, owner.charged_to_kernel) : 0;
  }

  void add_time(account& owner, std::uint64_t time) {
    owner.used += time;
    all_used_ += time;
  }

  void apply(const cpu_time_snapshot::thread& reading, std::uint64_t time) {
    if (reading.is_exiting && !accounts_.contains(reading.tid)) return;
    account& owner = account_of(reading.tid);
    if (has_total(owner) && !reading.is_exiting) return;
    const auto before = owner.last_reading.value_or(cpu_time_snapshot::thread{});
    std::uint64_t used = excess(reading.used, before.used);
    // A thread that calls exec may come to us under a new id, with a past.
    if (!owner.last_reading) used = std::min(used, excess(time, owner.seen_at) + longest_tick);
    std::uint64_t in_kernel = excess(reading.in_kernel, before.in_kernel);
    if (!owner.last_reading) in_kernel = std::min(in_kernel, used);
    add_time(owner, used);
    owner.in_kernel += in_kernel;
    // The kernel ends the events of a thread that runs a set-user-ID program, and the thread goes
    // on.
    const bool outlives_events =
        owner.exited_at && !reading.is_exiting && *owner.exited_at + longest_tick < time;
    const bool runs_unseen = owner.new_weight == 0 && lost_time_ == 0 &&
                             excess(used, in_kernel) > how_.period * how_.cpus + 3 * longest_tick;
    owner.is_unfollowed = owner.is_unfollowed || outlives_events || runs_unseen;
    owner.task = reading.task;
    owner.last_reading = reading;
    owner.seen_at = time;
    if (owner.exited_at) return;
    measured_count_ += static_cast<double>(owner.new_weight);
    measured_time_ += used;
    if (how_.hides_kernel) measured_hidden_ += in_kernel;
  }

  std::vector<charge> settle(const cpu_time_snapshot& present, bool is_last) {
    std::vector<charge> charges;
    lost_time_ = present.lost_samples * how_.period;
    for (const auto& each : present.threads) apply(each, present.time);
    std::vector<account> closing = std::exchange(replaced_, {});
    std::vector<account*> running;
    for (auto next = accounts_.begin(); next != accounts_.end();) {
      account& each = next->second;
      const bool is_gone = each.exited_at && *each.exited_at + longest_tick < present.time &&
                           each.seen_at != present.time && present.total;
      if (is_last || has_total(each) || is_gone) {
        closing.push_back(each);
        next = accounts_.erase(next);
        continue;
      }
      if (each.seen_at == present.time) running.push_back(&each);
      ++next;
    }
    std::vector<account*> all = running;
    for (account& each : closing) {
      apply_end(each);
      all.push_back(&each);
    }
    if (present.total) {
      const std::uint64_t stolen =
          std::min(excess(all_used_, *present.total), excess(present.stolen, stolen_));
      stolen_ += stolen;
      all_used_ -= stolen;
      surplus_ += stolen;
    }
    even_out(all);
    for (account* each : running) {
      charge_explained(*each, present, how_.period, charges);
      each->settled_at = present.time;
    }
    for (account& each : closing) {
      charge_explained(each, present, 1, charges);
      add_charge(each, unsampled_cause::too_short,
                 std::min(unexplained(each), most_unfinished(each)), present.time, charges);
    }
    std::erase_if(closing, [](const account& each) { return !each.exited_at || !each.task; });
    // A parent may wait for its child a little later.
    if (!closing.empty()) ended_ = std::move(closing);
    if (present.total) charge_exits(excess(*present.total, all_used_), present.time, charges);
    settled_at_ = present.time;
    return charges;
  }

  /// What neither samples nor charges stand for yet.
  std::uint64_t unexplained(account& owner) const {
    owner.sampled += static_cast<std::uint64_t>(
        static_cast<double>(std::exchange(owner.new_weight, 0)) / rate());
    return excess(owner.used, owner.sampled + owner.charged);
  }

  /// Where all missing time may be the kernel's, only the exact figure tells the two apart.
  [[nodiscard]] std::uint64_t most_unfinished(const account& owner) const {
    return how_.hides_kernel && has_total(owner) ? owner.reported_unfinished
                                                 : how_.period * how_.cpus;
  }

  static void add_charge(account& owner, unsampled_cause cause, std::uint64_t time,
                         std::uint64_t until, std::vector<charge>& charges) {
    if (time == 0 || !owner.task) return;
    until = std::min(until, owner.is_unfollowed ? until : owner.exited_at.value_or(until));
    charges.push_back({*owner.task, cause, time, std::min(owner.settled_at, until), until});
    owner.charged += time;
    if (cause == unsampled_cause::kernel) owner.charged_to_kernel += time;
  }

  /// Charges what cannot be unfinished periods, in multiples of `step`.
  void charge_explained(account& owner, const cpu_time_snapshot& present, std::uint64_t step,
                        std::vector<charge>& charges) {
    const auto add = [&](unsampled_cause cause, std::uint64_t time) {
      add_charge(owner, cause, time / step * step, present.time, charges);
    };
    const std::uint64_t missing = unexplained(owner);
    if (owner.is_unfollowed) return add(unsampled_cause::not_followed, missing);
    const std::uint64_t known = known_kernel_time(owner);
    const std::uint64_t beyond = excess(missing, known + most_unfinished(owner));
    // A count that is turned into time is rough, and a thread on a slow core would seem to lack
    // some. Then only the kernel's own figure is believed.
    const bool is_rough = how_.guessed_rate && owner.last_reading;
    const std::uint64_t lost = std::min(beyond, lost_time_);
    lost_time_ -= lost;
    add(unsampled_cause::kernel, is_rough ? known : std::min(known, missing) + beyond - lost);
    add(unsampled_cause::lost, lost);
  }

  /// Threads that take turns on a CPU may share a timer, and one then gets the other's sample. That
  /// other must not be charged for it too.
  void even_out(const std::vector<account*>& all) {
    if (how_.guessed_rate) return;
    const auto in_doubt = [&](account& owner) {
      return owner.is_unfollowed ? 0 : excess(unexplained(owner), known_kernel_time(owner));
    };
    double doubtful = 0;
    for (account* each : all) {
      doubtful += static_cast<double>(in_doubt(*each));
      const std::uint64_t surplus =
          std::min(excess(each->sampled + each->charged, each->used), each->sampled);
      each->sampled -= surplus;
      surplus_ += surplus;
    }
    const double part = std::min(1.0, static_cast<double>(surplus_) / std::max(doubtful, 1.0));
    for (account* each : all) {
      const auto repaid = std::min(
          surplus_, static_cast<std::uint64_t>(part * static_cast<double>(in_doubt(*each))));
      each->sampled += repaid;
      surplus_ -= repaid;
    }
  }

  /// Shares out what only the total shows among the threads that have just ended.
  void charge_exits(std::uint64_t missing, std::uint64_t time, std::vector<charge>& charges) {
    const auto share_out = [&](auto most_for) {
      double room = 0;
      for (const account& each : ended_) room += static_cast<double>(most_for(each));
      const double part = std::min(1.0, static_cast<double>(missing) / std::max(room, 1.0));
      for (account& each : ended_) {
        const auto share = std::min(
            missing, static_cast<std::uint64_t>(part * static_cast<double>(most_for(each))));
        add_charge(each, unsampled_cause::kernel, share, time, charges);
        add_time(each, share);
        missing -= share;
      }
    };
    if (missing < how_.period) return;
    // An exit costs every process about the same, and more if it has touched much memory.
    share_out([](const account& each) { return std::min<std::uint64_t>(each.used, 300'000); });
    share_out([&](const account& each) {
      return has_total(each) ? 0 : excess(*each.exited_at, each.seen_at);
    });
    share_out([](const account& each) { return each.used / 2; });
    ended_.clear();
    // Less than this may be the rounding of a parent's total, which comes in ticks.
    if (missing < 4 * longest_tick) return;
    charges.push_back({first_process, unsampled_cause::not_followed, missing, settled_at_, time});
    all_used_ += missing;
  }

  sampling how_;
  std::unordered_map<pid_t, account> accounts_;
  std::vector<account> replaced_;  // Another thread has their id now.
  std::vector<account> ended_;
  std::uint64_t settled_at_;
  std::uint64_t all_used_ = 0;
  std::uint64_t surplus_ = 0;
  std::uint64_t stolen_ = 0;
  std::uint64_t lost_time_ = 0;  // What lost samples can still explain.
  double measured_count_ = 0;
  std::uint64_t measured_time_ = 0;
  std::uint64_t measured_hidden_ = 0;  // The part of that time in which nothing was counted.
};

}  // namespace opcore::detail
