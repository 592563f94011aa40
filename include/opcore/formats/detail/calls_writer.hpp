#pragma once

#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/formats/tables.hpp>

namespace opcore::detail {

/// Writes the report of probed calls, as text, CSV or JSON.
class calls_writer {
 public:
  calls_writer(text_sink& out, naming& names, const call_summary& summary, const table_style& style)
      : out_{out}, names_{names}, summary_{summary}, keys_{summary.keys}, style_{style} {
    std::uint64_t calls = 0;
    std::uint64_t longest_total = 0;
    for (const row& each : summary.rows) {
      calls += each.times.calls;
      longest_total = std::max(longest_total, each.times.total);
    }
    for (const row& each : summary.rows)
      if (std::max(percent(each.times.calls, calls), percent(each.times.total, longest_total)) >=
          style.threshold)
        rows_.push_back(&each);
    if (style.reversed) std::ranges::reverse(rows_);
  }

  void text(const catalog& catalog) {
    if (style_.header)
      out_.print("{}; {} probe hits, at about {} us each\n",
                 summary_.is_exact ? "Exact counts" : "Counts are lower bounds",
                 catalog.counted(counter::probe_hits), probe_hit_cost / 1000);
    grid table = timing_grid(true);
    for (const std::string& each : keys_) table.columns.push_back({each});
    table.columns.insert(table.columns.end(),
                         {{"image", grid::kind::path}, {"symbol", grid::kind::symbol}});
    for (const row* each : rows_) {
      auto& cells = table.rows.emplace_back(timing_cells(each->times, true));
      cells.insert(cells.end(), each->labels.begin(), each->labels.end());
      cells.insert(cells.end(), {each->image, shown(each->symbol)});
    }
    out_.write(aligned_text(table, {style_.header, style_.full_paths, is_short_ ? out_.width : 0},
                            out_.colours));
    for (const row* each : rows_)
      if (each->times.calls != 0 && keys_.empty()) write_details(*each);
  }

  void csv() {
    grid table = timing_grid(false);
    std::vector<grid::column> first{{"symbol"}};
    for (const std::string& each : keys_) first.push_back({each});
    table.columns.insert(table.columns.begin(), first.begin(), first.end());
    table.columns.push_back({"image"});
    for (const row* each : rows_) {
      auto& cells = table.rows.emplace_back(timing_cells(each->times, false));
      cells.insert(cells.begin(), each->labels.begin(), each->labels.end());
      cells.insert(cells.begin(), each->symbol);
      cells.emplace_back(each->image);
    }
    write_csv(out_, table);
  }

  void as_json(const catalog& catalog) {
    json_report json{out_};
    json.is_all_lines = true;
    json.document([&] {
      json.head(catalog, summary_.warnings);
      json.members("exact", summary_.is_exact).key("rows");
      json.array(rows_, [&](const row* each) { json.object([&] { write_members(json, *each); }); });
    });
  }

 private:
  using row = probed_function;
  static constexpr std::array<const char*, 5> time_names{"total", "mean", "p50", "p99", "max"};

  [[nodiscard]] std::string shown(const std::string& symbol) const {
    return is_short_ ? names_.shown.of(symbol) : symbol;
  }

  static std::array<std::uint64_t, 5> times_of(const call_times& of) {
    return {of.total, of.mean(), of.percentile(50), of.percentile(99), of.longest};
  }

  static grid timing_grid(bool as_text) {
    grid made{{{"calls", grid::kind::number}, {"timed", grid::kind::number}}};
    for (const std::string name : time_names)
      made.columns.push_back({as_text ? name : name + "_ns", grid::kind::number});
    return made;
  }

  static std::vector<grid::cell> timing_cells(const call_times& of, bool as_text) {
    std::vector<grid::cell> cells{of.calls, of.timed};
    for (const std::uint64_t each : times_of(of)) {
      if (as_text) cells.emplace_back(of.timed != 0 ? duration_text(each) : "-");
      if (!as_text) cells.push_back(of.timed != 0 ? each : grid::cell{});
    }
    return cells;
  }

  static auto callers_of(const row& of) {
    std::vector<const std::pair<const std::string, call_times>*> callers;
    for (const auto& each : of.callers) callers.push_back(&each);
    std::ranges::stable_sort(callers, std::greater{},
                             [](const auto* each) { return each->second.calls; });
    return callers;
  }

  void write_details(const row& of) {
    out_.print("\n{}\n", out_.colours.bold(printable(shown(of.symbol))));
    grid callers = timing_grid(true);
    callers.columns.push_back({of.is_marker ? "in" : "caller", grid::kind::symbol});
    for (const auto* each : callers_of(of))
      callers.rows.emplace_back(timing_cells(each->second, true)).emplace_back(shown(each->first));
    const std::string table = aligned_text(
        callers, {.width = is_short_ && out_.width > 2 ? out_.width - 2 : 0}, out_.colours);
    for (std::string_view rest = table; !rest.empty();)
      out_.print("  {}\n", take_until(rest, '\n'));

    constexpr double longest_bar = 40;
    const auto bands = of.times.histogram();
    if (bands.empty()) return;
    const std::uint64_t most = std::ranges::max(bands, {}, &call_times::band::calls).calls;
    out_.write("\n");
    for (const call_times::band& each : bands) {
      const auto bar =
          static_cast<std::size_t>(std::ceil(longest_bar * percent(each.calls, most) / 100));
      out_.print("  {:>7} to {:>7}  {:>{}}{}{}\n", duration_text(each.from),
                 duration_text(each.below), each.calls, std::to_string(most).size(),
                 bar != 0 ? "  " : "", std::string(bar, '#'));
    }
  }

  static void write_times(json_writer& json, const call_times& of) {
    json.members("calls", of.calls, "timed", of.timed);
    const auto times = times_of(of);
    for (std::size_t i = 0; i < times.size(); ++i)
      json.members(std::string{time_names.at(i)} + "_ns",
                   of.timed != 0 ? std::optional{times.at(i)} : std::nullopt);
  }

  void write_members(json_writer& json, const row& of) const {
    json.members("symbol", of.symbol, "image", of.image);
    for (std::size_t i = 0; i < keys_.size(); ++i)
      key_column(keys_[i]).is_numeric() ? json.members(keys_[i], numeral{of.labels[i]})
                                        : json.members(keys_[i], of.labels[i]);
    write_times(json, of.times);
    json.key("callers").array(callers_of(of), [&](const auto* each) {
      json.object([&] { write_times(json.members("symbol", each->first), each->second); });
    });
    json.key("histogram").array(of.times.histogram(), [&](const call_times::band& each) {
      json.object_of("from_ns", each.from, "below_ns", each.below, "calls", each.calls);
    });
  }

  text_sink& out_;
  naming& names_;
  const call_summary& summary_;
  const std::vector<std::string>& keys_;
  const table_style& style_;
  bool is_short_ = has_short_names(out_, names_, style_);
  std::vector<const row*> rows_;
};

}  // namespace opcore::detail

OPCORE_API void opcore::write_calls(const output& out, const dataset& data,
                                    const call_summary& calls, const table_style& style) {
  detail::calls_writer writer{sink_of(out), detail::naming_of(data), calls, style};
  if (style.format == table_format::text) writer.text(data.catalog());
  if (style.format == table_format::csv) writer.csv();
  if (style.format == table_format::json) writer.as_json(data.catalog());
  sink_of(out).finish();
}
