#pragma once

#include <opcore/analysis/policies.hpp>
#include <opcore/formats/detail/browser/code_rows.hpp>
#include <opcore/reports/call_graph.hpp>
#include <opcore/reports/call_tree.hpp>
#include <opcore/reports/detail/function_tree.hpp>
#include <opcore/reports/detail/waker_names.hpp>

namespace opcore::detail::browser {

/// Makes the browser's snapshots of one scope of a dataset. One thread at a time may use it.
class analyst {
 public:
  analyst(const dataset& whole, scope wanted) : whole_{whole}, wanted_{std::move(wanted)} {
    if (!wanted_.event && !whole.samples().empty())
      wanted_.event = contents_of(whole).covered.by_event.begin()->first;
    if (wanted_ != scope{wanted_.event} || contents_of(whole).covered.by_event.size() > 1)
      part_ = part_of(whole,
                      [shown = wanted_](const sample_view& each) { return covers(shown, each); });
  }

  [[nodiscard]] const dataset& whole() const { return whole_; }

  /// Call it before the others.
  profile_snapshot profile() {
    profile_snapshot made;
    const catalog& catalog = whole_.catalog();
    made.title = printable(catalog.info.command);
    if (wanted_.event && index(*wanted_.event) < catalog.event_count())
      made.measured = catalog[*wanted_.event];
    for (const graph& each : call_graph(part_)) add_functions(made, each);
    add_wakers(made);
    add_choices(made);
    made.warnings = part_.warnings();
    made.stacks = part_.stack_summary();
    return made;
  }

  [[nodiscard]] tree_snapshot tree() const {
    tree_snapshot made{{{}}};
    auto& nodes = made.nodes;
    std::vector<std::size_t> path{0};
    const auto close_down_to = [&](std::size_t depth) {
      for (; path.size() > depth; path.pop_back()) nodes[path.back()].end = nodes.size();
    };
    for (const opcore::tree& whole : call_tree(part_, {}, {.folds_library = true})) {
      nodes[0].inclusive = whole.amount;
      for (const tree_node& each : whole.nodes) {
        close_down_to(each.depth + 1);
        const std::size_t function = positions_.at(id_of(each.function));
        std::size_t hash = nodes[path.back()].path;
        boost::hash_combine(hash, identities_[function]);
        nodes.push_back({function, each.depth + 1, path.back(), 0, hash, each.self,
                         each.inclusive.value_or(tally{})});
        path.push_back(nodes.size() - 1);
      }
    }
    close_down_to(0);
    return made;
  }

  /// `function` is a position in `profile_snapshot::functions`.
  [[nodiscard]] code_snapshot code(std::size_t function, const browser_options& options) const {
    code_snapshot made = code_of(part_, functions_.at(function), options);
    made.function = identities_[function];
    return made;
  }

 private:
  static bool covers(const scope& shown, const sample_view& taken) {
    const task& thread = taken.task();
    return taken.raw().event == shown.event && shown.pid.value_or(thread.pid) == thread.pid &&
           shown.tid.value_or(thread.tid) == thread.tid &&
           (shown.program.empty() || shown.program == taken.app().path);
  }

  static ink box_of(const image& owner) {
    if (owner.in_kernel()) return ink::kernel_box;
    if (owner.kind != image_kind::file && !is_generated_code(owner)) return ink::other_box;
    return is_system_binary(owner.path) ? ink::library_box : ink::user_box;
  }

  void add_functions(profile_snapshot& made, const graph& found) {
    naming& names = naming_of(part_);
    made.total = found.amount;
    for (const auto& [view, self, inclusive] : found.nodes) {
      const function& named = names[id_of(view)];
      const std::string image = view.image().label();
      positions_[id_of(view)] = functions_.size();
      functions_.push_back(view);
      identities_.push_back(boost::hash_value(
          std::tie(names[named.linkage_name], image, named.start.value, named.is_inlined)));
      made.functions.push_back({printable(names.short_name(id_of(view))), printable(view.name()),
                                printable(base_name(image)), identities_.back(),
                                box_of(view.image()), view.is_inlined(), self, inclusive});
    }
    std::vector<graph_arc> arcs = found.arcs;
    std::ranges::stable_sort(arcs, std::greater{},
                             [](const graph_arc& each) { return each.amount.weight; });
    for (const auto& [caller, callee, amount] : arcs) {
      made.functions[callee].callers.push_back({caller, amount});
      made.functions[caller].callees.push_back({callee, amount});
    }
    for (std::vector<std::size_t>& order : made.orders) {
      const bool by_self = &order == made.orders.data();
      order.resize(made.functions.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) {
        const function_entry& each = made.functions[i];
        return std::pair{by_self ? each.self.weight : each.inclusive.weight, each.inclusive.weight};
      });
    }
  }

  void add_wakers(profile_snapshot& made) const {
    ordered_interner<waker_names> wakers;
    std::map<std::pair<std::size_t, std::uint32_t>, tally> sums;  // By function and waker.
    recursion_guard on_stack;
    for (const sample_view& each : part_) {
      if (!has_waker(each)) continue;
      const std::uint32_t waker = wakers.intern(waker_names::of(each));
      on_stack.clear();
      naming_of(part_).for_each_function(each.raw().stack, [&](function_id id) {
        const std::size_t* function = find_value(positions_, id);
        if (function != nullptr && on_stack.enter(*function))
          sums[{*function, waker}] += each.amount();
        return true;
      });
    }
    for (const auto& [of, amount] : sums)
      made.functions[of.first].wakers.push_back(
          {printable(wakers[of.second].name), printable(wakers[of.second].thread), amount});
    for (function_entry& each : made.functions)
      std::ranges::stable_sort(each.wakers, std::greater{},
                               [](const waker_entry& entry) { return entry.amount.weight; });
  }

  void add_choices(profile_snapshot& made) const {
    const catalog& catalog = whole_.catalog();
    for (const auto& [id, amount] : contents_of(whole_).covered.by_event) {
      made.events.push_back({printable(catalog[id].name), amount, wanted_});
      made.events.back().chosen.event = id;
    }
    std::vector<tally> by_task(catalog.task_count());
    for (const sample_view& each : whole_)
      if (each.raw().event == wanted_.event) by_task[index(each.raw().task)] += each.amount();
    std::map<std::string, scope_choice> processes;
    std::map<std::string, scope_choice> threads;
    std::map<std::string, std::set<std::int32_t>> pids;  // By program.
    const auto add = [&](auto& to, const std::string& label, const tally& amount,
                         const scope& chosen) {
      to.try_emplace(label, scope_choice{printable(label), {}, chosen}).first->second.amount +=
          amount;
    };
    for (std::size_t i = 0; i < by_task.size(); ++i) {
      if (by_task[i].weight == 0) continue;
      const task& each = catalog[task_id(i)];
      const std::string& program = catalog[each.app].path;
      pids[program].insert(each.pid);
      add(processes, "all processes", by_task[i], {wanted_.event});
      add(processes, "every " + program, by_task[i], {wanted_.event, program});
      if (each.pid >= 0)
        add(processes, fmt::format("{} {}", each.pid, base_name(program)), by_task[i],
            {wanted_.event, program, each.pid});
      if (wanted_.pid.value_or(each.pid) != each.pid ||
          (!wanted_.program.empty() && wanted_.program != program))
        continue;
      add(threads, "all threads", by_task[i], {wanted_.event, wanted_.program, wanted_.pid});
      if (each.tid >= 0)
        add(threads, fmt::format("{} {}", each.tid, each.comm), by_task[i],
            {wanted_.event, wanted_.program, wanted_.pid, each.tid});
    }
    for (const auto& [program, ids] : pids)
      if (ids.size() == 1 && *ids.begin() >= 0) processes.erase("every " + program);
    made.processes = heaviest_first(processes, "all processes");
    made.threads = heaviest_first(threads, "all threads");
  }

  static std::vector<scope_choice> heaviest_first(
      const std::map<std::string, scope_choice>& choices, std::string_view first) {
    std::vector<scope_choice> all;
    all.reserve(choices.size());
    for (const auto& each : choices) all.push_back(each.second);
    std::ranges::stable_sort(all, std::greater{}, [&](const scope_choice& each) {
      return std::pair{each.label == first, each.amount.weight};
    });
    return all;
  }

  dataset whole_;
  dataset part_ = whole_;
  scope wanted_;
  std::vector<function_view> functions_;
  std::vector<std::uint64_t> identities_;
  boost::unordered_flat_map<function_id, std::size_t> positions_;
};

}  // namespace opcore::detail::browser
