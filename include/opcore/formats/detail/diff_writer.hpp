#pragma once

#include <opcore/formats/detail/text/diff_prose.hpp>
#include <opcore/formats/tables.hpp>

namespace opcore::detail {

/// One row for the whole program, one for the common shift, and one for each function.
inline grid diff_grid(const diff_report& report) {
  grid data{{{"symbol"}, {"image", grid::kind::path}}};
  for (const std::string prefix : {"", "inclusive_"}) {
    data.columns.push_back({prefix + "verdict"});
    for (const char* name : {"base", "new", "change", "own_change", "own_low", "own_high",
                             "base_samples", "new_samples"})
      data.columns.push_back({prefix + name, grid::kind::number});
  }
  const auto add = [&](const cost_difference& cost) {
    constexpr double none = HUGE_VAL;
    const bool is_shift = &cost == &report.shift;
    const bool has_cost = cost.all_samples() > 0;
    const interval range = cost.change ? cost.change->range() : interval{none, none};
    auto& row = data.rows.back();
    row.emplace_back(std::string{name_of(is_shift || has_cost ? cost.outcome : verdict::same)});
    for (const double value : {is_shift ? none : cost.mean[0], is_shift ? none : cost.mean[1],
                               has_cost ? cost.percent() : none,
                               cost.change ? cost.change->percent() : none, range.low, range.high})
      row.push_back(std::isinf(value) ? grid::cell{} : value);
    for (const double samples : cost.samples)
      row.push_back(is_shift
                        ? grid::cell{}
                        : static_cast<std::uint64_t>(report.measured.is_sampled ? samples : 0));
  };
  data.rows.push_back({"[whole program]", {}});
  add(report.whole);
  data.rows.push_back({"[common shift]", {}});
  add(report.shift);
  for (const function_difference& each : report.functions) {
    data.rows.push_back({each.name, each.image});
    add(each.self);
    if (report.has_stacks) add(each.inclusive);
  }
  for (auto& row : data.rows) row.resize(data.columns.size());
  return data;
}

inline void write_diff_json(text_sink& out, const diff_report& report) {
  json_report json{out};
  json.document([&] {
    json.members("event", report.measured.name, "unit", unit_name(report.measured.unit));
    json.key("base").values(report.runs[0]).key("new").values(report.runs[1]);
    json.key("explained_by").array(report.causes, [&](const change_cause& each) {
      json.object_of(
          "symbol", report.functions[each.function].name, "change", std::round(each.change),
          "mostly_in",
          each.mostly_in ? std::optional{report.functions[*each.mostly_in].name} : std::nullopt,
          "inlined", each.inlined.empty() ? std::nullopt : std::optional{each.inlined});
    });
    json.warnings(report.warnings);
    write_rows(json, diff_grid(report));
  });
}

}  // namespace opcore::detail

OPCORE_API void opcore::write_diff(const output& out, const diff_report& report,
                                   table_format format, double least_share) {
  if (format == table_format::text)
    detail::diff_prose{report, least_share}.write_text(sink_of(out));
  if (format == table_format::csv) write_csv(sink_of(out), detail::diff_grid(report));
  if (format == table_format::json) write_diff_json(sink_of(out), report);
  sink_of(out).finish();
}

OPCORE_API void opcore::write_diff_markdown(const output& out, const diff_report& report,
                                            double least_share) {
  detail::diff_prose{report, least_share}.write_markdown(sink_of(out));
  sink_of(out).finish();
}
