#pragma once

#include <opcore/formats/detail/export_terms.hpp>
#include <opcore/reports/columns.hpp>
#include <opcore/reports/detail/function_tree.hpp>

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
    tallies cost{};
    std::uint64_t samples = 0;  ///< Taken during it, of any event.
    std::uint64_t counted = 0;  ///< By a probe.
    std::size_t number = 0;
  };
  /// A function as viewers tell them apart: by object, file and name.
  struct routine {
    text_id object{};
    text_id name{};
    position start;
    std::map<position, tallies> own{};
    std::map<std::pair<position, std::size_t>, call> calls{};  ///< By site and callee.
    bool is_probed = false;
  };

  callgrind_costs(std::span<const sample_view> samples, std::span<const call_group> calls,
                  naming& names)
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
    text_id title = names_.texts.intern(name);
    std::size_t found = by_name_.intern({start.file, title});
    // callgrind_annotate ignores objects, and would add up namesakes in different ones.
    if (found < routines.size() && routines[found].object != object) {
      title = names_.texts.intern(fmt::format("{} in {}", name, printable(names_[object])));
      found = by_name_.intern({start.file, title});
    }
    if (found == routines.size()) routines.push_back({object, title, start});
    return found;
  }

  std::size_t routine_of(function_id id) {
    const auto [entry, is_new] = by_function_.try_emplace(id);
    if (!is_new) return entry->second;
    const code_location origin = names_.frames.origin(id);
    return entry->second = routine_called(exported_name(names_.name_in_data(id)),
                                          names_.images.label(names_[id].image),
                                          {origin.file, names_[id].address.value, origin.line});
  }

  /// Outermost first.
  const std::vector<step>& steps_of(frame_id frame) {
    std::vector<step>& steps = steps_[frame];
    if (!steps.empty()) return steps;
    for (const code_location& each : names_.frames.shown_locations(frame)) {
      const std::size_t owner = routine_of(each.function);
      const text_id file = each.file != text_id::empty ? each.file : routines[owner].start.file;
      steps.push_back({owner, {file, names_.frames.address(frame), each.line}});
    }
    std::ranges::reverse(steps);
    return steps;
  }

  step root_of(const task& thread) {
    return {routine_called("[thread " + exported_name(thread.comm) + "]", text_id::empty, {})};
  }

  call& call_from(const step& caller, const step& callee) {
    const auto [entry, is_new] =
        routines[caller.routine].calls.try_emplace({caller.at, callee.routine});
    if (is_new) entry->second.number = call_count_++;
    return entry->second;
  }

  void add(const sample_view& taken) {
    const std::size_t column = index(taken.raw().event);
    step caller = root_of(taken.task());
    for (const frame_id frame : frames_from_root(taken.catalog(), taken.raw().stack)) {
      for (const step& callee : steps_of(frame)) {
        call& made = call_from(caller, callee);
        if (calls_on_stack_.enter(made.number)) made.samples += taken.amount().samples;
        if (routines_on_stack_.enter(callee.routine)) made.cost.add(column, taken.amount(), false);
        caller = callee;
      }
    }
    calls_on_stack_.clear();
    routines_on_stack_.clear();
    routines[caller.routine].own[caller.at].add(column, taken.amount(), false);
  }

  void add(const call_group& group) {
    const catalog& catalog = names_.catalog;
    const frame_id entry = catalog.leaf(group.stack);
    const function& holder = names_[names_.frames.holder(entry)];
    // A probe inside a function counts passes, not calls.
    if (!holder.is_named || holder.start != catalog[entry].offset) return;
    const stack_id above = catalog.caller(group.stack);
    const step caller = above == stack_id::empty ? root_of(catalog[group.task])
                                                 : steps_of(catalog.leaf(above)).back();
    const step callee = steps_of(entry).front();
    call_from(caller, callee).counted += group.calls;
    routines[callee.routine].is_probed = true;
  }

  naming& names_;
  std::size_t call_count_ = 0;
  recursion_guard calls_on_stack_;
  recursion_guard routines_on_stack_;
  interner<std::pair<text_id, text_id>> by_name_;
  std::map<function_id, std::size_t> by_function_;
  std::map<frame_id, std::vector<step>> steps_;
};

}  // namespace opcore::detail
