#pragma once

#include <opcore/analysis/detail/short_names.hpp>
#include <opcore/formats/detail/diff_text.hpp>
#include <opcore/formats/detail/flame/svg.hpp>
#include <opcore/formats/exports.hpp>
#include <opcore/reports/detail/diff/run_set.hpp>

// A box is as wide as its cost on both sides together, so that
// what has vanished is still seen, and only a verdict gives it a colour, so that noise has none.
OPCORE_API void opcore::write_diff_flame_graph(const output& out, const diff_report& report) {
  using namespace detail;
  constexpr rgb slower{0xf0655a};
  constexpr rgb slower_callees{0xf9c4bc};
  constexpr rgb faster{0x5a9fe6};
  constexpr rgb faster_callees{0xbfdaf5};
  constexpr rgb unchanged{0xdedad6};
  const compared_runs& runs = *report.stacks;
  std::map<std::size_t, const function_difference*> by_number;
  for (const function_difference& each : report.functions) by_number[each.number] = &each;

  flame_tree tree;
  std::vector<flame_tree::label_id> labels;
  std::map<flame_tree::label_id, const function_difference*> functions;
  for (const run_set::identity& each : runs.functions()) {
    const std::size_t row = runs.row_of[labels.size()];
    functions[labels.emplace_back(tree.intern(each.name, each.kind))] = by_number[row];
  }
  if (!report.has_whole_names) {
    std::vector<std::string_view> whole;
    for (const run_set::identity& each : runs.functions()) whole.emplace_back(each.name);
    const std::vector<std::string> shortened = shorten_names(whole);
    for (std::size_t i = 0; i < labels.size(); ++i) tree.shorten(labels[i], shortened[i]);
  }
  std::vector<flame_tree::label_id> path;
  runs.for_each_stack([&](std::size_t /*run*/, std::size_t side, auto stack, const tally& sum) {
    path.clear();
    for (const function_matcher::key key : stack) path.push_back(labels[index(key)]);
    const auto count = static_cast<double>(report.runs.at(side).size());
    tree.add(path, sum.samples, static_cast<double>(sum.weight) / count, side);
  });

  const flame_heading heading{"Whole program: " + describe_whole(report),
                              report.measured.name + "; " + describe_runs(report) +
                                  ". Width is the mean cost of both sides." +
                                  (report.runs[0].size() + report.runs[1].size() > 2
                                       ? ""
                                       : " Machine noise is assumed, not measured."),
                              {{slower, "slower"},
                               {slower_callees, "slower with its callees"},
                               {faster, "faster"},
                               {faster_callees, "faster with its callees"},
                               {unchanged, "no change found"}}};
  const double shift = report.shift.change ? 1 + report.shift.change->percent() / 100 : 1;
  flame_svg{sink_of(out), tree}.write(heading, [&](const flame_tree::node& shown) {
    const double base = shown.costs[0];
    const double now = shown.costs[1];
    flame_paint paint{
        unchanged, fmt::format("from {} to {}, {}", cost_text(report, base), cost_text(report, now),
                               change_text(base > 0 ? 100 * (now / base - 1) : HUGE_VAL))};
    const function_difference* function = functions[shown.title];
    const bool is_root = &shown == &tree.root();
    if (!is_root && function == nullptr) return paint;
    // A verdict is on the function as a whole, and one of its callers may have gone the other way.
    const auto holds_here = [&](const cost_difference& of) {
      const bool grew = now > base * (of.is_relative ? shift : 1);
      return of.outcome == (grew ? verdict::slower : verdict::faster);
    };
    const bool is_own = !is_root && holds_here(function->self);
    const cost_difference& judged = is_root  ? report.whole
                                    : is_own ? function->self
                                             : function->inclusive;
    if (!holds_here(judged)) return paint;
    paint.fill = judged.outcome == verdict::slower ? (is_own ? slower : slower_callees)
                                                   : (is_own ? faster : faster_callees);
    paint.text += fmt::format("; {}{}", name_of(judged.outcome), is_own ? "" : " with its callees");
    return paint;
  });
  sink_of(out).finish();
}
