#pragma once

#include <boost/container/small_vector.hpp>
#include <numeric>
#include <opcore/base/pattern.hpp>
#include <opcore/reports/annotation.hpp>

namespace opcore::detail {

/// Whether control can pass to the following instruction. What follows a call that never returns
/// is unrelated code, and an edge to it would make up loops.
inline bool falls_through(const listed_instruction& from) {
  if (from.decoded.flow != control_flow::call)
    return from.decoded.flow == control_flow::next || from.decoded.flow == control_flow::branch;
  static constexpr std::array never_return{"abort",
                                           "exit",
                                           "_exit",
                                           "__assert_fail",
                                           "__stack_chk_fail*",
                                           "__cxa_throw",
                                           "__cxa_rethrow",
                                           "_Unwind_Resume",
                                           "_ZSt*__throw_*",
                                           "_ZSt9terminatev",
                                           "*4core9panicking*",
                                           "runtime.panic*",
                                           "runtime.gopanic",
                                           "runtime.morestack*"};
  const std::string callee = from.symbol.substr(0, from.symbol.find('@'));
  return std::ranges::none_of(never_return,
                              [&](const char* each) { return matches(each, callee); });
}

/// Finds loops as the cycles of a listing's flow graph. A backward jump alone is no evidence:
/// compilers put rare paths last and jump back from them. Taking a loop's entry away leaves the
/// loops inside it.
class loop_finder {
 public:
  explicit loop_finder(const code_listing& code)
      : code_{code},
        table_{code.instructions.size()},
        successors_(table_ + 1),
        predecessors_(table_ + 1),
        marks_(table_ + 1) {
    for (std::size_t i = 0; i < table_; ++i) {
      const instruction& each = code.instructions[i].decoded;
      if (i + 1 < table_ && falls_through(code.instructions[i])) connect(i, i + 1);
      if (const auto landing = code.landing_of(i)) connect(i, *landing);
      if (each.flow == control_flow::jump && !each.target && !each.reference) connect(i, table_);
    }
    connect_cases();
  }

  /// The loops that have samples.
  std::vector<code_loop> find() {
    nodes all(table_ + 1);
    std::iota(all.begin(), all.end(), 0);
    std::vector<code_loop> loops;
    add_loops(loops, all, std::nullopt);
    return loops;
  }

 private:
  using nodes = std::vector<std::size_t>;
  using links = boost::container::small_vector<std::uint32_t, 2>;

  void connect(std::size_t from, std::size_t to) {
    successors_[from].push_back(static_cast<std::uint32_t>(to));
    predecessors_[to].push_back(static_cast<std::uint32_t>(from));
  }

  /// A jump through a table may land on any code, other than padding, that nothing else leads to.
  void connect_cases() {
    bool is_reached = true;
    for (std::size_t i = 1; i < table_; ++i) {
      const bool follows_reached = is_reached;
      is_reached = std::ranges::any_of(
          predecessors_[i], [&](std::size_t from) { return from + 1 != i || follows_reached; });
      const std::string& text = code_.instructions[i].decoded.text;
      if (is_reached || text.find("nop") != std::string::npos || text.starts_with('.')) continue;
      connect(table_, i);
      is_reached = true;
    }
  }

  std::size_t mark(const nodes& members) {
    ++last_mark_;
    for (const std::size_t each : members) marks_[each] = last_mark_;
    return last_mark_;
  }

  /// Appends, in post-order, the nodes that have the mark and that `root` reaches; unmarks them.
  void search(std::size_t root, const std::vector<links>& edges, std::size_t wanted, nodes& found) {
    const auto enter = [&](std::size_t node) {
      if (marks_[node] != wanted) return;
      marks_[node] = 0;
      path_.emplace_back(node, 0);
    };
    for (enter(root); !path_.empty();) {
      const std::size_t node = path_.back().first;
      if (const std::size_t next = path_.back().second++; next < edges[node].size()) {
        enter(edges[node][next]);
      } else {
        found.push_back(node);
        path_.pop_back();
      }
    }
  }

  /// Kosaraju's strongly connected components, each sorted, without those that are no cycle.
  std::vector<nodes> cycles_among(const nodes& members) {
    nodes order;
    const std::size_t forward = mark(members);
    for (const std::size_t each : members) search(each, successors_, forward, order);
    std::ranges::reverse(order);
    std::vector<nodes> cycles;
    const std::size_t backward = mark(members);
    nodes component;
    for (const std::size_t root : order) {
      component.clear();
      search(root, predecessors_, backward, component);
      if (component.empty() ||
          (component.size() == 1 && std::ranges::count(successors_[root], root) == 0))
        continue;
      // Its nodes come in long runs, which a merge sort is quick with.
      std::ranges::stable_sort(cycles.emplace_back(component));
    }
    std::ranges::sort(cycles);
    return cycles;
  }

  void add_loops(std::vector<code_loop>& loops, const nodes& members,
                 std::optional<std::size_t> parent) {
    constexpr std::size_t deepest = 8;
    for (nodes& cycle : cycles_among(members)) {
      const std::size_t inside = mark(cycle);
      const auto touches_outside = [&](const links& neighbours) {
        return std::ranges::any_of(neighbours, [&](auto each) { return marks_[each] != inside; });
      };
      code_loop loop{.first = cycle.front(), .parent = parent};
      if (parent) loop.depth = loops[*parent].depth + 1;
      for (const std::size_t each : cycle) {
        if (each == table_) continue;
        loop.last = each;
        loop.amount += code_.instructions[each].amount;
        if (touches_outside(successors_[each])) loop.exits.push_back(each);
      }
      if (!is_sampled(loop.amount)) continue;
      loops.push_back(std::move(loop));
      const auto entry = std::ranges::find_if(cycle, [&](std::size_t each) {
        return each == 0 || touches_outside(predecessors_[each]);
      });
      cycle.erase(entry != cycle.end() ? entry : cycle.begin());
      if (loops.back().depth < deepest) add_loops(loops, cycle, loops.size() - 1);
    }
  }

  const code_listing& code_;
  std::size_t table_;  // One more node, which all jumps through tables pass.
  std::vector<links> successors_;
  std::vector<links> predecessors_;
  std::vector<std::pair<std::size_t, std::size_t>>
      path_;  // Nodes, and how many links each has tried.
  nodes marks_;
  std::size_t last_mark_ = 0;
};

}  // namespace opcore::detail
