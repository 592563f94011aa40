#pragma once

#include <numeric>
#include <opcore/analysis/key.hpp>

namespace opcore::detail {

/// What a report tells apart, beyond event, mode, state, program and sampled instruction.
struct distinctions {
  bool stacks = false;
  bool threads = false;
  bool cpus = false;
  std::uint64_t interval = 0;

  void add(const key& asked) {
    stacks = stacks || asked.what == key::field::caller;
    threads = threads || asked.what == key::field::pid || asked.what == key::field::tid;
    cpus = cpus || asked.what == key::field::cpu;
    interval = std::gcd(interval, asked.interval);
  }
};

/// Reads a whole source and adds up the samples that a report cannot tell apart, so that each
/// distinct one is named and filtered once.
template <SampleSource Source>
std::vector<sample_view> fold(Source& source, resolver& names, const distinctions& kept) {
  const catalog& known = source.catalog();
  std::vector<task_id> stand_ins;
  std::map<task, task_id> programs;
  const auto stand_in = [&](task_id id) {
    while (stand_ins.size() <= index(id)) {
      task program = known[task_id(stand_ins.size())];
      if (!kept.threads) program.pid = program.tid = 0;
      stand_ins.push_back(programs.try_emplace(program, task_id(stand_ins.size())).first->second);
    }
    return stand_ins[index(id)];
  };

  using identity = std::array<std::uint64_t, 3>;
  struct hash {
    std::size_t operator()(const identity& of) const {
      return of[0] + of[1] * 0x9e3779b97f4a7c15U + of[2] * 0xc2b2ae3d27d4eb4fU;
    }
  };
  boost::unordered_flat_map<identity, std::size_t, hash> positions;
  std::vector<std::pair<sample, tally>> sums;
  for (std::span<const sample> batch; !(batch = source.next_batch()).empty();) {
    for (sample each : batch) {
      each.task = stand_in(each.task);
      each.cpu = kept.cpus ? each.cpu : -1;
      each.time = kept.interval != 0 ? each.time / kept.interval * kept.interval : 0;
      const std::size_t place = kept.stacks ? index(each.stack) : index(known.leaf(each.stack));
      const std::size_t kind = index(each.event) << 3U | index(each.state) << 1U | index(each.mode);
      const auto [entry, is_new] = positions.try_emplace(
          {pack(each.task, place), pack(kind, each.cpu), each.time}, sums.size());
      if (is_new) sums.emplace_back(each, tally{});
      sums[entry->second].second += tally_of(each);
    }
  }
  positions = decltype(positions){};
  std::vector<sample_view> views;
  views.reserve(sums.size());
  for (const auto& [first, sum] : sums) views.emplace_back(first, sum, names);
  return views;
}

}  // namespace opcore::detail
