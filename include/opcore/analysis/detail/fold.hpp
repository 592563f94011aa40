#pragma once

#include <opcore/analysis/detail/time_slices.hpp>
#include <opcore/analysis/sample_view.hpp>
#include <opcore/base/large_buffer.hpp>
#include <opcore/model/profile.hpp>

namespace opcore::detail {

/// Adds up the samples that a report cannot tell apart.
class sample_folder {
 public:
  explicit sample_folder(naming& names) : names_{names} {}

  void add(std::span<const sample> batch) {
    const catalog& catalog = names_.catalog;
    add_stand_ins(catalog);
    first_at_.resize(kept_.stacks ? catalog.stack_count() : catalog.frame_count());
    if (sums_.size() + batch.size() > sums_.capacity()) make_room(batch.size());
    places_.resize(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i)
      places_[i] = static_cast<std::uint32_t>(kept_.stacks ? index(batch[i].stack)
                                                           : index(catalog.leaf(batch[i].stack)));
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (i + 16 < batch.size()) {
        __builtin_prefetch(&first_at_[places_[i + 16]]);
        if (const std::uint32_t number = first_at_[places_[i + 8]]; number != 0) {
          __builtin_prefetch(&sums_[number - 1]);
          __builtin_prefetch(&sums_[number - 1].amount().weight_squares);
        }
      }
      if (slices_.cuts(batch[i])) {
        add_parts(batch[i], places_[i]);
      } else {
        add(batch[i], places_[i]);
      }
    }
  }

  /// In the order of their first samples.
  std::vector<sample_view> take() { return std::move(sums_); }

 private:
  using identity = std::array<std::uint64_t, 4>;
  struct hash {
    std::size_t operator()(const identity& of) const {
      return of[0] + of[1] * 0x9e3779b97f4a7c15U + of[2] * 0xc2b2ae3d27d4eb4fU +
             of[3] * 0xd6e8feb86659fd93U;
    }
  };

  /// Room that is never used costs nothing, unlike the copy.
  void make_room(std::size_t more) {
    std::vector<sample_view> larger;
    reserve_large(larger, (sums_.size() < (1U << 20U) ? 8 : 2) * sums_.size() + more);
    larger.assign(sums_.begin(), sums_.end());
    sums_ = std::move(larger);
  }

  /// The first task of a program stands for the others, unless threads are kept apart.
  void add_stand_ins(const catalog& catalog) {
    while (stand_ins_.size() < catalog.task_count()) {
      const auto next = task_id(stand_ins_.size());
      task program = catalog[next];
      if (!kept_.threads) program.pid = program.tid = 0;
      if (!kept_.threads && !kept_.hosts) program.host = program.cgroup = "";
      if (!kept_.cmdlines) program.cmdline = "";
      stand_ins_.push_back(programs_.try_emplace(program, next).first->second);
    }
  }

  void add_parts(const sample& wait, std::size_t place) {
    const std::size_t before = sums_.size();
    slices_.for_each_part(wait, [&](const sample& part) { add(part, place); });
    time_slices::check_part_count(sums_of_parts_ += sums_.size() - before);
  }

  [[gnu::always_inline]] void add(const sample& taken, std::size_t place) {
    const task_id owner = stand_ins_[index(taken.task)];
    const std::int32_t cpu = kept_.cpus ? taken.cpu : -1;
    const std::uint64_t time = kept_.times ? taken.time
                               : interval_ != 0
                                   ? (taken.time + slices_.phase) / interval_ * interval_
                                   : 0;
    const auto is_like = [&](const sample& first) {
      return first.task == owner && first.cpu == cpu && first.time == time &&
             first.event == taken.event && first.mode == taken.mode && first.state == taken.state &&
             first.waker == taken.waker;
    };
    // Most places have one sum, which is found without a hash.
    std::uint32_t number = first_at_[place];
    if (number == 0 || !is_like(sums_[number - 1].raw()))
      number = other_sum({taken.stack, owner, taken.event, cpu, time, taken.count, taken.weight,
                          taken.mode, taken.state, taken.lasts, taken.precision, taken.waker},
                         place);
    amount_in(sums_[number - 1]) += tally_of(taken);
  }

  /// For a sample that is not like the first at its place.
  [[gnu::noinline]] std::uint32_t other_sum(const sample& like, std::size_t place) {
    const std::size_t kind = index(like.event) << 3U | index(like.state) << 1U | index(like.mode);
    std::uint32_t& number =
        first_at_[place] == 0
            ? first_at_[place]
            : others_[{pack(like.task, place), pack(kind, like.cpu), like.time, index(like.waker)}];
    if (number == 0) {
      sums_.emplace_back(like, tally{}, names_);
      number = static_cast<std::uint32_t>(sums_.size());
    }
    return number;
  }

  naming& names_;
  granularity kept_ = names_.kept;
  std::uint64_t interval_ = static_cast<std::uint64_t>(kept_.interval.count());
  time_slices slices_{
      interval_, kept_.on_calendar&& interval_ != 0 ? names_.catalog.info.started % interval_ : 0};
  std::uint64_t sums_of_parts_ = 0;
  std::vector<task_id> stand_ins_;
  std::map<task, task_id> programs_;
  std::vector<sample_view> sums_;
  // Sums are numbered from 1. A place is a stack, or without stacks a frame.
  large_vector<std::uint32_t> first_at_;
  std::vector<std::uint32_t> places_;  // Of a batch.
  boost::unordered_flat_map<identity, std::uint32_t, hash> others_;
};

/// Reads a whole source and folds it, so that each distinct sample is named and filtered once.
inline std::vector<sample_view> fold(const batch_reader& next_batch, naming& names) {
  sample_folder sums{names};
  for (std::span<const sample> batch; !(batch = next_batch()).empty();) sums.add(batch);
  return sums.take();
}

}  // namespace opcore::detail
