#pragma once

#include <opcore/formats/detail/diff_writer.hpp>
#include <opcore/formats/detail/flame/svg.hpp>

namespace opcore::detail {

/// Writes a differential flame graph. A box is as wide as its cost on both sides together, so that
/// what has vanished is still seen, and only a verdict gives it a colour, so that noise has none.
inline void write_diff_flame_graph(text_sink& out, const diff_report& report) {
  constexpr rgb slower{0xf0655a};
  constexpr rgb slower_callees{0xf9c4bc};
  constexpr rgb faster{0x5a9fe6};
  constexpr rgb faster_callees{0xbfdaf5};
  constexpr rgb unchanged{0xdedad6};
  const cost_table& table = report.table;
  const comparison& found = report.found;

  flame_tree tree;
  std::vector<flame_tree::label_id> labels;
  std::map<flame_tree::label_id, std::size_t> rows;
  for (const run_set::identity& each : report.runs.functions()) {
    const std::size_t row = report.row_of[labels.size()];
    rows[labels.emplace_back(tree.intern(each.name, each.kind))] = row;
  }
  std::vector<flame_tree::label_id> path;
  report.runs.for_each_stack(
      [&](std::size_t /*run*/, std::size_t side, auto stack, const tally& sum) {
        path.clear();
        for (const function_matcher::key key : stack) path.push_back(labels[index(key)]);
        const auto runs = static_cast<double>(table.side(table.totals, side).size());
        tree.add(path, sum.samples, static_cast<double>(sum.weight) / runs, side);
      });

  const flame_heading heading{
      "Whole program: " + describe_whole(report),
      report.runs.measured().name + "; " + describe_runs(report) +
          ". Width is the mean cost of both sides." +
          (report.table.has_repeats() ? "" : " Machine noise is assumed, not measured."),
      {{slower, "slower"},
       {slower_callees, "slower with its callees"},
       {faster, "faster"},
       {faster_callees, "faster with its callees"},
       {unchanged, "no change found"}}};
  const double shift = found.shift.change ? 1 + found.shift.change->percent() / 100 : 1;
  flame_svg{out, tree}.write(heading, [&](const flame_tree::node& shown) {
    const double base = shown.costs[0];
    const double now = shown.costs[1];
    flame_paint paint{
        unchanged, fmt::format("from {} to {}, {}", cost_text(report, base), cost_text(report, now),
                               change_text(base > 0 ? 100 * (now / base - 1) : HUGE_VAL))};
    const auto row = rows.find(shown.title);
    const bool is_root = &shown == &tree.root();
    if (!is_root && row == rows.end()) return paint;
    // A verdict is on the function as a whole, and one of its callers may have gone the other way.
    const auto holds_here = [&](const finding& of) {
      const bool grew = now > base * (of.is_relative ? shift : 1);
      return of.outcome == (grew ? verdict::slower : verdict::faster);
    };
    const bool is_own = !is_root && holds_here(found.self[row->second]);
    const finding& told =
        is_root ? found.whole : (is_own ? found.self : found.inclusive)[row->second];
    if (!holds_here(told)) return paint;
    paint.fill = told.outcome == verdict::slower ? (is_own ? slower : slower_callees)
                                                 : (is_own ? faster : faster_callees);
    paint.text += fmt::format("; {}{}", name_of(told.outcome), is_own ? "" : " with its callees");
    return paint;
  });
}

}  // namespace opcore::detail
