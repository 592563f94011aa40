#pragma once

#include <numeric>
#include <opcore/analysis/dataset.hpp>
#include <opcore/model/imported_code.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/reports/detail/diff/cost_table.hpp>
#include <opcore/reports/detail/diff/function_matcher.hpp>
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

  /// Keeps what all runs measured, so that like is compared with like, and says what that left out.
  [[nodiscard]] std::vector<notice> align() {
    std::vector<notice> warnings;
    choose_event(warnings);
    choose_modes(warnings);
    if (is_folded()) find_periods(warnings);
    if (is_folded()) match_decimals();
    if (!measured().is_sampled || states_errors()) count_by_variance();
    identities_ = functions_.identities();
    check_stacks(warnings);
    return warnings;
  }

  [[nodiscard]] const event& measured() const { return runs_.front().measured(); }
  [[nodiscard]] bool is_folded() const { return imported::is_folded(measured()); }
  [[nodiscard]] bool states_errors() const {
    return std::ranges::all_of(runs_, [](const run& each) { return each.measured().states_error; });
  }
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
  /// A bit for each side that has a thread of some name.
  using comm_sides = unsigned;

  struct place {
    event_id event;
    cpu_mode mode;
    std::uint32_t stack;
    bool has_lost_callers;
    const comm_sides* comm;  ///< Set if the stack begins with its thread's name.

    friend auto operator<=>(const place&, const place&) = default;
  };
  struct run {
    std::string title;
    std::size_t side = 0;
    std::map<event_id, event> events{};  // Only one after `align`.
    std::map<place, tally> sums{};
    /// The weights of a stack, by the user's innermost function if that is inlined.
    std::map<std::pair<event_id, std::uint32_t>, std::map<std::string, std::uint64_t>> inlined{};

    [[nodiscard]] const event& measured() const { return events.begin()->second; }
    [[nodiscard]] std::optional<event_id> find(const std::string& measure) const {
      for (const auto& [id, each] : events)
        if (measure_of(each) == measure) return id;
      return std::nullopt;
    }
    [[nodiscard]] std::string describe() const {
      std::vector<std::string> names;
      for (const auto& each : events) names.push_back(each.second.name);
      return title + " has " + join(names, " and ");
    }
  };

  [[nodiscard]] bool is_cut(function_matcher::key key) const {
    return identities_[index(key)].kind == frame_kind::truncated;
  }

  void choose_event(std::vector<notice>& warnings) {
    const run* unlike = &runs_.back();
    for (const auto& candidate : runs_.front().events) {
      const std::string measure = measure_of(candidate.second);
      const auto lacks =
          std::ranges::find_if(runs_, [&](const run& r) { return !r.find(measure); });
      if (lacks != runs_.end()) {
        unlike = &*lacks;
        continue;
      }
      if (std::ranges::any_of(runs_, [](const run& each) { return each.events.size() > 1; }))
        warnings.push_back({"of several events, only " + candidate.second.name + " is compared",
                            "Choose another with --where event=NAME."});
      for (run& each : runs_) {
        const event_id kept = each.find(measure).value();
        std::erase_if(each.events, [&](const auto& other) { return other.first != kept; });
        std::erase_if(each.sums, [&](const auto& sum) { return sum.first.event != kept; });
      }
      return;
    }
    const bool has_folded = is_folded() || unlike->find("samples");
    throw error{"the runs have no event in common: " + runs_.front().describe() + ", but " +
                    unlike->describe(),
                "",
                has_folded ? "Folded stacks have no sampling rate. Fold the other runs too, with "
                             "opexport --format=folded."
                           : "Record both sides with the same event."};
  }

  /// A run made as root has the kernel's time too, which would look like a slowdown.
  void choose_modes(std::vector<notice>& warnings) {
    for (const cpu_mode mode : {cpu_mode::kernel, cpu_mode::user}) {
      const auto is_blind = [&](const run& each) {
        return !(mode == cpu_mode::kernel ? each.measured().samples_kernel
                                          : each.measured().samples_user);
      };
      const auto blind = std::ranges::find_if(runs_, is_blind);
      if (blind == runs_.end() || std::ranges::all_of(runs_, is_blind)) continue;
      const std::string what = mode == cpu_mode::kernel ? "the kernel" : "user code";
      warnings.push_back(
          {blind->title + " did not sample " + what + ", so no run's samples there count",
           "Record every run with the same rights and flags."});
      for (run& each : runs_) {
        std::erase_if(each.sums, [&](const auto& sum) { return sum.first.mode == mode; });
        if (each.sums.empty())
          throw error{"has samples only in " + what + ", which " + blind->title + " did not sample",
                      each.title, warnings.back().remedy};
      }
    }
  }

  /// Some tools fold periods, not samples. Taken for samples they would make any change certain.
  void find_periods(std::vector<notice>& warnings) {
    constexpr std::uint64_t too_many_samples = 100'000'000;
    bool has_warned = false;
    for (run& each : runs_) {
      std::vector<std::uint64_t> counts;
      for (const auto& sum : each.sums) counts.push_back(sum.second.weight);
      if (std::accumulate(counts.begin(), counts.end(), 0.0) <
          static_cast<double>(too_many_samples * imported::weight_of_count(each.measured())))
        continue;
      std::ranges::sort(counts);
      std::uint64_t period = 0;
      for (const std::uint64_t count : counts) period = std::gcd(period, count);
      // Where periods vary, the rarer stacks are still single samples.
      constexpr std::uint64_t shortest_period = 1000;
      if (period < shortest_period) period = counts[counts.size() / 4];
      for (auto& sum : each.sums) {
        tally& amount = sum.second;
        amount.samples = std::max<std::uint64_t>(1, amount.weight / period);
        amount.weight_squares = static_cast<double>(amount.weight) * static_cast<double>(period);
      }
      if (!std::exchange(has_warned, true))
        warnings.push_back(
            {fmt::format("the counts in {} are too large to be samples, so they are taken "
                         "as sums of periods of about {}",
                         each.title, period),
             "Compare the recordings themselves, which hold both."});
    }
  }

  /// Brings the weights of all runs to the scale of the one whose counts have the most decimals.
  void match_decimals() {
    std::uint64_t finest = 1;
    for (const run& each : runs_) finest = std::max(finest, each.measured().period);
    for (run& each : runs_) {
      const std::uint64_t factor =
          finest /
          std::max<std::uint64_t>(std::exchange(each.events.begin()->second.period, finest), 1);
      for (auto& sum : each.sums) {
        sum.second.weight *= factor;
        sum.second.weight_squares *= static_cast<double>(factor) * static_cast<double>(factor);
      }
    }
  }

  /// The statistics need samples. An estimate counts as so many as give it its stated error, and a
  /// measured weight as so many that its error vanishes.
  void count_by_variance() {
    constexpr double parts = 1e7;
    for (run& each : runs_) {
      double total = 0;
      for (const auto& sum : each.sums) total += static_cast<double>(sum.second.weight);
      for (auto& sum : each.sums) {
        const auto weight = static_cast<double>(sum.second.weight);
        double& variance = sum.second.weight_squares;
        variance = std::max(weight * total / parts, each.measured().states_error ? variance : 0);
        sum.second.samples = static_cast<std::uint64_t>(std::ceil(weight * weight / variance));
      }
    }
  }

  /// Callers that one side lost would look faster.
  void check_stacks(std::vector<notice>& warnings) {
    constexpr double tolerated_points = 2;
    const auto has_whole_stacks = [](const run& each) {
      const stack_method method = each.measured().stacks;
      return method != stack_method::none && method != stack_method::arcs;
    };
    has_stacks_ = std::ranges::any_of(runs_, has_whole_stacks);
    if (!has_stacks_) return;
    std::array<tally, 2> all;
    std::array<tally, 2> cut;
    for (const run& each : runs_) {
      for (const auto& [where, amount] : each.sums) {
        all.at(each.side) += amount;
        if (where.has_lost_callers) cut.at(each.side) += amount;
      }
    }
    const std::array shares{cut[0].percent_of(all[0]), cut[1].percent_of(all[1])};
    std::string reason;
    if (std::abs(shares[0] - shares[1]) > tolerated_points)
      reason =
          fmt::format("{:.0f}% of the base's stacks are truncated, and {:.0f}% of the new ones",
                      shares[0], shares[1]);
    for (const run& each : runs_)
      if (each.measured().stacks != measured().stacks)
        reason = "the runs did not all take their stacks in the same way";
    has_stacks_ = reason.empty();
    if (!has_stacks_)
      warnings.push_back({"inclusive costs are not compared: " + reason,
                          "Record every run with operf and the same flags."});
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
