#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/model/imported_code.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/reports/detail/diff/cost_table.hpp>
#include <opcore/reports/detail/diff/function_matcher.hpp>
#include <opcore/reports/detail/diff/run_alignment.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// The runs of a comparison, reduced to stacks of function names so that only one profile need be
/// open at a time. Add the base's runs, then the new ones, then call `align`.
class run_set {
 public:
  using identity = function_matcher::identity;

  void add(const dataset& data, const std::string& title, std::size_t side) {
    naming& names = naming_of(data);
    run& added = runs_.emplace_back(run{title, side});
    const std::vector<stack_end> ends = ends_of_stacks(data.catalog());
    std::vector<std::optional<function_matcher::key>> keys;
    std::vector<function_matcher::key> path;
    for (const sample_view& each : data) {
      // The statistics need some weight in each run, so a heap that is empty counts as one byte.
      const bool is_empty_heap =
          each.event().states_error &&
          contents_of(data).covered.by_event.at(each.raw().event).weight == 0;
      const tally amount = is_empty_heap ? tally{1, 1} : each.amount();
      if (amount.weight == 0) continue;
      path.clear();
      names.for_each_function(each.raw().stack, [&](function_id id) {
        keys.resize(names.functions.size());
        auto& key = keys[index(id)];
        const auto is_in_app = [&] {
          return names.images.path(names[id].image) == names.images.path(each.task().app);
        };
        if (!key) key = functions_.add(names, id, is_in_app(), side);
        path.push_back(*key);
        return true;
      });
      if (path.empty()) continue;
      std::uint32_t stack = 0;
      for (auto key = path.rbegin(); key != path.rend(); ++key) stack = stacks_.child(stack, *key);
      added.events.try_emplace(each.raw().event, each.event());
      // During an exec there are no callers to lose.
      const stack_end end = ends[index(each.raw().stack)];
      const bool has_lost_callers = end != stack_end::complete && end != stack_end::in_exec;
      const bool has_comm = path.size() > 1 && starts_with_comm(each);
      const comm_sides* comm = has_comm ? &(comms_[each.task().comm] |= 1U << side) : nullptr;
      added.sums[{each.raw().event, each.raw().mode, stack, has_lost_callers, comm}] += amount;
      const auto own = names.own.innermost(each.raw().stack);
      if (!own || own->file == text_id::empty || names.frames.shows_inlines()) continue;
      const std::string& name = names.functions.name(own->function);
      added.inlined[{each.raw().event, stack}]
                   [names[own->function].is_inlined ? stable_name(name) : ""] +=
          each.amount().weight;
    }
    if (added.sums.empty())
      throw error{"has no samples to compare", title,
                  "Record a run that uses more CPU time, or filter less."};
  }

  /// Keeps what all runs measured, and says what that left out.
  [[nodiscard]] std::vector<notice> align() {
    identities_ = functions_.identities();
    run_alignment aligned{runs_};
    has_stacks_ = aligned.has_stacks;
    return std::move(aligned.warnings);
  }

  [[nodiscard]] const event& measured() const { return runs_.front().measured(); }
  [[nodiscard]] bool is_folded() const { return imported::is_folded(measured()); }
  [[nodiscard]] bool states_errors() const { return all_state_errors(runs_); }
  [[nodiscard]] bool has_stacks() const { return has_stacks_; }
  /// By `function_matcher::key`.
  [[nodiscard]] const std::vector<identity>& functions() const { return identities_; }

  /// Calls `visit(run, side, stack, amount)` with each stack's keys, from the innermost.
  template <class Visit>
  void for_each_stack(Visit visit) const {
    std::vector<function_matcher::key> path;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      for (const auto& [where, amount] : runs_[i].sums) {
        path.clear();
        for (std::uint32_t at = where.stack; at != 0; at = stacks_.parent(at))
          path.push_back(stacks_.label(at));
        // A program that has been renamed is no new function.
        if (where.comm != nullptr && *where.comm != 0b11U) path.pop_back();
        visit(i, runs_[i].side, std::span{path}.first(has_stacks_ ? path.size() : 1), amount);
      }
    }
  }

  /// The user's inlined function that has at least half of a cause's `change`, if both sides have
  /// the lines to tell. `is_cause` says which key is the function that holds it.
  template <class Test>
  [[nodiscard]] std::string inlined_cause(Test is_cause, double change) const {
    std::map<std::string, double> changes;
    std::array<bool, 2> has_lines{};
    for (const run& each : runs_) {
      const auto runs = static_cast<double>(std::ranges::count(runs_, each.side, &run::side));
      for (const auto& [where, weights] : each.inlined) {
        auto [event, stack] = where;
        while (stack != 0 && !identities_[index(stacks_.label(stack))].is_own)
          stack = stacks_.parent(stack);
        has_lines.at(each.side) = true;
        if (stack == 0 || !each.events.contains(event) || !is_cause(stacks_.label(stack))) continue;
        for (const auto& [name, weight] : weights)
          changes[name] += (each.side == 0 ? -1 : 1) * static_cast<double>(weight) / runs;
      }
    }
    const auto most = std::ranges::max_element(
        changes, {}, [&](const auto& each) { return each.second / change; });
    const bool explains = most != changes.end() && most->second / change >= 0.5;
    return explains && has_lines[0] && has_lines[1] ? most->first : "";
  }

  /// Also gives the row of each of `functions`.
  [[nodiscard]] std::pair<cost_table, std::vector<std::size_t>> tabulate() const {
    const auto base_runs = static_cast<std::size_t>(std::ranges::count(runs_, 0U, &run::side));
    cost_table table{base_runs, runs_.size() - base_runs};
    if (states_errors()) table.kind = cost_kind::bytes;
    interner<std::pair<std::string_view, frame_kind>> known;
    std::vector<std::size_t> rows;
    for (const identity& each : identities_) {
      const auto [row, is_new] = known.insert({each.name, each.kind});
      if (is_new) table.add_row(each.name);
      table.rows[rows.emplace_back(row)].image = each.image;
      table.rows[row].is_in_kernel = each.kind == frame_kind::kernel;
      table.rows[row].is_own = each.is_own;
    }
    // A frame that is no code may stand for time in the kernel too.
    for (const run& each : runs_)
      for (const auto& [where, amount] : each.sums)
        if (where.mode == cpu_mode::kernel)
          table.rows[rows[index(stacks_.label(where.stack))]].is_in_kernel = true;
    recursion_guard on_stack;
    cost_table::path path;
    for_each_stack([&](std::size_t run, std::size_t /*side*/, auto stack, const tally& amount) {
      path.clear();
      for (const function_matcher::key key : stack) {
        const std::size_t row = rows[index(key)];
        if ((path.empty() || !is_cut(key)) && on_stack.enter(row))
          path.push_back(static_cast<std::uint32_t>(row));
      }
      on_stack.clear();
      table.add(run, path, amount);
    });
    return {std::move(table), std::move(rows)};
  }

 private:
  using run = compared_run;

  [[nodiscard]] bool is_cut(function_matcher::key key) const {
    return identities_[index(key)].kind == frame_kind::truncated;
  }

  function_matcher functions_;
  function_tree<function_matcher::key> stacks_;
  std::map<std::string, comm_sides> comms_;
  std::vector<run> runs_;
  std::vector<identity> identities_;
  bool has_stacks_ = false;
};

/// What a comparison keeps of its runs.
struct compared_runs : run_set {
  std::array<std::vector<std::string>, 2> titles;
  std::vector<notice> warnings;
  std::optional<bool> shows_inlines;
  name_length length{};
  /// By side and remedy: a warning that many runs share is given once, for the first.
  std::map<std::pair<std::size_t, std::string>, std::size_t> first_warned;
  std::vector<std::size_t>
      row_of;  ///< For each of `functions()`, its `function_difference::number`.
};

}  // namespace opcore::detail
