#pragma once

#include <opcore/analysis/classes.hpp>
#include <opcore/output/export_terms.hpp>

namespace opcore::detail {

/// How often a function called another, where that was counted and not sampled.
using call_counts = std::map<std::pair<function_id, function_id>, std::uint64_t>;

/// What each line of each function costs, and each call that it makes. Columns are event ids.
///
/// Viewers take a function's inclusive cost to be the sum of the calls to it. So every stack starts
/// with a call from its thread, and of a recursive function only the outermost call is charged.
class callgrind_costs {
 public:
  struct position {
    text_id file{};
    std::uint64_t address = 0;
    std::uint32_t line = 0;

    friend auto operator<=>(const position&, const position&) = default;
  };
  struct call {
    tallies cost;
    std::uint64_t times = 0;
    const sample_view* last_counted = nullptr;
  };
  /// A function as viewers tell them apart: by object, file and name.
  struct routine {
    text_id object{};
    text_id name{};
    position start;
    std::map<position, tallies> own{};
    std::map<std::pair<position, std::size_t>, call> calls{};  ///< By site and callee.
    const sample_view* last_entered = nullptr;
  };

  callgrind_costs(std::span<const sample_view> samples, resolver& names, const call_counts& counted)
      : names_{names}, counted_{counted} {
    for (const sample_view& each : samples) add(each);
    for (const auto& [pair, times] : counted) apportion(pair.first, pair.second, times);
  }

  std::deque<routine> routines;

 private:
  /// One function of a frame.
  struct step {
    function_id function{};
    std::size_t routine = 0;
    position at;
  };

  std::size_t routine_called(const std::string& name, text_id object, position start) {
    text_id title = names_.intern(name);
    auto found = by_name_.try_emplace({start.file, title}, routines.size()).first;
    // callgrind_annotate ignores objects, and would add up namesakes in different ones.
    if (found->second < routines.size() && routines[found->second].object != object) {
      title = names_.intern(fmt::format("{} in {}", name, printable(names_[object])));
      found = by_name_.try_emplace({start.file, title}, routines.size()).first;
    }
    if (found->second == routines.size()) routines.push_back({object, title, start});
    return found->second;
  }

  std::size_t routine_of(function_id id) {
    const auto [entry, is_new] = by_function_.try_emplace(id);
    if (!is_new) return entry->second;
    const code_location origin = names_.origin_of(id);
    return entry->second =
               routine_called(exported_name(names_.name_of(id)), names_.label_of(names_[id].image),
                              {origin.file, names_[id].address.value, origin.line});
  }

  /// Outermost first.
  const std::vector<step>& steps_of(frame_id frame) {
    std::vector<step>& steps = steps_[frame];
    if (!steps.empty()) return steps;
    for (const code_location& each : shown_locations(names_, frame)) {
      const std::size_t owner = routine_of(each.function);
      const text_id file = each.file != text_id::empty ? each.file : routines[owner].start.file;
      steps.push_back({each.function, owner, {file, names_.address_of(frame), each.line}});
    }
    std::ranges::reverse(steps);
    return steps;
  }

  void add(const sample_view& taken) {
    const std::size_t column = index(taken.raw().event);
    const std::string thread = "[thread " + exported_name(taken.task().comm) + "]";
    step caller{.routine = routine_called(thread, text_id::empty, {}), .at = {}};
    std::optional<function_id> holder;  // Of the caller's code, which may be inlined.
    for (const frame_id frame : frames_from_root(taken.catalog(), taken.raw().stack)) {
      const std::vector<step>& steps = steps_of(frame);
      for (const step& callee : steps) {
        call& made = routines[caller.routine].calls[{caller.at, callee.routine}];
        if (made.last_counted == nullptr && holder && &callee == steps.data() &&
            counted_.contains({*holder, callee.function}))
          sites_[{*holder, callee.function}].push_back(&made);
        if (std::exchange(made.last_counted, &taken) != &taken)
          made.times += taken.amount().samples;
        if (std::exchange(routines[callee.routine].last_entered, &taken) != &taken)
          made.cost.add(column, taken.amount(), false);
        caller = callee;
      }
      holder = steps.front().function;
    }
    routines[caller.routine].own[caller.at].add(column, taken.amount(), false);
  }

  /// Counts are for pairs of functions, so a pair's call sites share one by their samples.
  void apportion(function_id caller, function_id callee, std::uint64_t times) {
    if (times == 0) return;
    std::vector<call*>& sites = sites_[{caller, callee}];
    if (sites.empty()) {
      routine& from = routines[routine_of(caller)];
      sites.push_back(&from.calls[{from.start, routine_of(callee)}]);
    }
    std::uint64_t spare = times - std::min<std::uint64_t>(times, sites.size());
    std::uint64_t samples = 0;
    for (const call* each : sites) samples += each->times;
    for (call* each : sites) {
      const auto share = each->times == samples
                             ? spare
                             : static_cast<std::uint64_t>(static_cast<long double>(spare) *
                                                          each->times / samples);
      samples -= each->times;
      spare -= share;
      each->times = 1 + share;
    }
  }

  resolver& names_;
  const call_counts& counted_;
  std::map<std::pair<text_id, text_id>, std::size_t> by_name_;
  std::map<function_id, std::size_t> by_function_;
  std::map<frame_id, std::vector<step>> steps_;
  std::map<std::pair<function_id, function_id>, std::vector<call*>> sites_;
};

}  // namespace opcore::detail
