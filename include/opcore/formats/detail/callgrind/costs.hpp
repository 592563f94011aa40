#pragma once

#include <opcore/formats/detail/export_terms.hpp>
#include <opcore/reports/detail/columns.hpp>

namespace opcore::detail {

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
    std::uint64_t samples = 0;  ///< Taken during it, of any event.
    std::uint64_t counted = 0;  ///< By a probe.
    const sample_view* last_seen = nullptr;
  };
  /// A function as viewers tell them apart: by object, file and name.
  struct routine {
    text_id object{};
    text_id name{};
    position start;
    std::map<position, tallies> own{};
    std::map<std::pair<position, std::size_t>, call> calls{};  ///< By site and callee.
    bool is_probed = false;
    const sample_view* last_entered = nullptr;
  };

  callgrind_costs(std::span<const sample_view> samples, std::span<const call_group> calls,
                  resolver& names)
      : names_{names} {
    for (const sample_view& each : samples) add(each);
    for (const call_group& each : calls) add(each);
  }

  std::deque<routine> routines;

 private:
  /// One function of a frame.
  struct step {
    std::size_t routine = 0;
    position at{};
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
      steps.push_back({owner, {file, names_.address_of(frame), each.line}});
    }
    std::ranges::reverse(steps);
    return steps;
  }

  step root_of(const task& thread) {
    return {routine_called("[thread " + exported_name(thread.comm) + "]", text_id::empty, {})};
  }

  call& call_from(const step& caller, const step& callee) {
    return routines[caller.routine].calls[{caller.at, callee.routine}];
  }

  void add(const sample_view& taken) {
    const std::size_t column = index(taken.raw().event);
    step caller = root_of(taken.task());
    for (const frame_id frame : frames_from_root(taken.catalog(), taken.raw().stack)) {
      for (const step& callee : steps_of(frame)) {
        call& made = call_from(caller, callee);
        if (std::exchange(made.last_seen, &taken) != &taken) made.samples += taken.amount().samples;
        if (std::exchange(routines[callee.routine].last_entered, &taken) != &taken)
          made.cost.add(column, taken.amount(), false);
        caller = callee;
      }
    }
    routines[caller.routine].own[caller.at].add(column, taken.amount(), false);
  }

  void add(const call_group& group) {
    const catalog& catalog = names_.names();
    const frame_id entry = catalog.leaf(group.stack);
    const function& holder = names_[names_.holder_of(entry)];
    // A probe inside a function counts passes, not calls.
    if (!holder.is_named || holder.start != catalog[entry].offset) return;
    const stack_id above = catalog.caller(group.stack);
    const step caller = above == stack_id::empty ? root_of(catalog[group.task])
                                                 : steps_of(catalog.leaf(above)).back();
    const step callee = steps_of(entry).front();
    call_from(caller, callee).counted += group.calls;
    routines[callee.routine].is_probed = true;
  }

  resolver& names_;
  std::map<std::pair<text_id, text_id>, std::size_t> by_name_;
  std::map<function_id, std::size_t> by_function_;
  std::map<frame_id, std::vector<step>> steps_;
};

}  // namespace opcore::detail
