#pragma once

#include <opcore/reports/detail/diff/cost_table.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// A program's samples, cut into parts that might each change alone. A large function is a part, or
/// several if it works for several large callers. Small ones are pooled by their large callers.
struct program_parts {
  struct part {
    std::size_t function = 0;  ///< Its row, or the number of rows for a pool.
    run_tallies cost{};
  };

  std::vector<part> parts;
  std::vector<std::size_t> part_of;  ///< For each of the table's stacks.

  explicit program_parts(const cost_table& table) {
    const double all_samples = samples_in(table.totals);
    const double large_function = std::clamp(0.02 * all_samples, fewest_samples_to_test, 1000.0);
    const double large_caller = std::max(0.05 * all_samples, fewest_samples_to_test);
    // A caller that was renamed or inlined must not cut its callees in two.
    std::vector<bool> divides;
    for (const cost_table::row& each : table.rows)
      divides.push_back(samples_in(each.inclusive) >= large_caller &&
                        table.is_on_both_sides(each.inclusive));

    function_tree<std::uint32_t> outwards;  // Its roots are the innermost functions.
    std::vector<double> samples;
    std::vector<std::pair<std::size_t, std::uint32_t>> ends;
    for (const auto& [path, cost] : table.stacks) {
      const bool is_large = samples_in(table.rows[path.front()].self) >= large_function;
      const std::size_t function = is_large ? path.front() : table.rows.size();
      const double amount = samples_in(cost);
      std::uint32_t at = 0;
      for (std::size_t i = 0; i < path.size(); ++i) {
        if (i > 0 && !divides[path[i]]) continue;
        at = outwards.child(at, i == 0 ? static_cast<std::uint32_t>(function) : path[i]);
        samples.resize(outwards.size());
        samples[at] += amount;
      }
      ends.emplace_back(function, at);
    }

    interner<std::uint32_t> known;
    for (const auto& stack : table.stacks) {
      auto [function, at] = ends[part_of.size()];
      while (samples[at] < large_caller && outwards.parent(at) != 0) at = outwards.parent(at);
      const auto [position, is_new] = known.insert(at);
      if (is_new) parts.push_back({function});
      add_runs(parts[part_of.emplace_back(position)].cost, stack.second);
    }
  }
};

}  // namespace opcore::detail
