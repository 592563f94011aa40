#pragma once

#include <opcore/analysis/symbol_summary.hpp>

namespace opcore::detail {

/// Who calls whom. An arc counts a sample once, however often recursion repeats it on the stack.
struct call_graph {
  struct arc {
    std::uint32_t caller = 0;  ///< A position in `symbols.entries`.
    std::uint32_t callee = 0;
    tallies amount{};
  };

  symbol_summary symbols;  ///< Includes the functions that have no samples of their own.
  std::vector<arc> arcs;

  call_graph(std::span<const sample_view> samples, const classes& columns, resolver& names)
      : symbols{samples, columns, names, false} {
    boost::unordered_flat_map<std::uint64_t, std::size_t> positions;
    std::vector<const sample_view*> last_counted;
    for (const sample_view& each : samples) {
      const text_id app = names.label_of(each.task().app);
      std::optional<std::uint32_t> callee;
      names.for_each_function(each.raw().stack, [&](function_id function) {
        const std::uint32_t caller = symbols.position_of(app, function);
        if (callee) {
          const auto [entry, is_new] = positions.try_emplace(pack(caller, *callee), arcs.size());
          if (is_new) {
            arcs.push_back({caller, *callee});
            last_counted.push_back(nullptr);
          }
          if (std::exchange(last_counted[entry->second], &each) != &each)
            columns.add(arcs[entry->second].amount, each);
        }
        callee = caller;
        return true;
      });
    }
  }
};

}  // namespace opcore::detail
