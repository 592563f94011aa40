#pragma once

#include <opcore/formats/detail/json_writer.hpp>
#include <opcore/oprofile/detail/layout.hpp>
#include <opcore/reports/detail/call_summary.hpp>

namespace opcore::detail {

/// Three digits and a unit.
inline std::string duration_text(std::uint64_t nanoseconds) {
  if (nanoseconds < 1000) return fmt::format("{} ns", nanoseconds);
  double value = static_cast<double>(nanoseconds) / 1000;
  std::size_t unit = 0;
  for (; unit < 2 && value >= 999.5; ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value,
                     value < 9.995   ? 2
                     : value < 99.95 ? 1
                                     : 0,
                     std::array{"us", "ms", "s"}.at(unit));
}

/// Writes the report of probed calls, as text, CSV or JSON.
class call_summary_writer {
 public:
  call_summary_writer(text_sink& out, const call_summary& summary, const layout& style)
      : out_{out}, keys_{summary.keys}, style_{style} {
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
                 has_exact_calls(catalog) ? "Exact counts" : "Counts are lower bounds",
                 catalog.counted(counter::probe_hits), probe_hit_cost / 1000);
    grid table = timing_grid(true);
    for (const std::string& each : keys_) table.columns.push_back({each});
    table.columns.insert(table.columns.end(), {{"image", grid::kind::path}, {"symbol"}});
    for (const row* each : rows_) {
      auto& cells = table.rows.emplace_back(timing_cells(each->times, true));
      cells.insert(cells.end(), each->labels.begin(), each->labels.end());
      cells.insert(cells.end(), {each->image, each->symbol});
    }
    write_text(out_, table, style_.header, style_.full_paths);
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
      cells.push_back(each->image);
    }
    write_csv(out_, table);
  }

  void as_json(const catalog& catalog, const std::vector<notice>& warnings) {
    json all = json_head(catalog, warnings);
    all["exact"] = has_exact_calls(catalog);
    all["rows"] = json::array();
    for (const row* each : rows_) all["rows"].push_back(object_of(*each));
    out_.print("{}\n", all.dump(2));
  }

 private:
  using row = call_summary::row;
  static constexpr std::array<const char*, 5> time_names{"total", "mean", "p50", "p99", "max"};

  static std::array<std::uint64_t, 5> times_of(const call_times& of) {
    return {of.total, of.mean(), of.percentile(50), of.percentile(99), of.longest};
  }

  static grid timing_grid(bool as_text) {
    grid made{{{"calls", grid::kind::number}, {"timed", grid::kind::number}}, {}};
    for (const std::string name : time_names)
      made.columns.push_back({as_text ? name : name + "_ns", grid::kind::number});
    return made;
  }

  static std::vector<std::string> timing_cells(const call_times& of, bool as_text) {
    std::vector<std::string> cells{std::to_string(of.calls), std::to_string(of.timed)};
    for (const std::uint64_t each : times_of(of)) {
      const std::string shown = as_text ? duration_text(each) : std::to_string(each);
      cells.push_back(of.timed != 0 ? shown : as_text ? "-" : "");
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
    out_.print("\n{}\n", out_.colours.bold(printable(of.symbol)));
    grid callers = timing_grid(true);
    callers.columns.push_back({of.is_marker ? "in" : "caller"});
    for (const auto* each : callers_of(of))
      callers.rows.emplace_back(timing_cells(each->second, true)).push_back(each->first);
    const std::string table = aligned_text(callers, true, false, out_.colours);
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

  static void add_times(json& object, const call_times& of) {
    object["calls"] = of.calls;
    object["timed"] = of.timed;
    const auto times = times_of(of);
    for (std::size_t i = 0; i < times.size(); ++i)
      object[std::string{time_names.at(i)} + "_ns"] = of.timed != 0 ? json(times.at(i)) : json{};
  }

  [[nodiscard]] json object_of(const row& of) const {
    json object{{"symbol", json_text(of.symbol)}, {"image", json_text(of.image)}};
    for (std::size_t i = 0; i < keys_.size(); ++i)
      object[keys_[i]] =
          key::parse(keys_[i]).is_number() ? json::parse(of.labels[i]) : json_text(of.labels[i]);
    add_times(object, of.times);
    for (const char* list : {"callers", "histogram"}) object[list] = json::array();
    for (const auto* each : callers_of(of)) {
      json caller{{"symbol", json_text(each->first)}};
      add_times(caller, each->second);
      object["callers"].push_back(std::move(caller));
    }
    for (const call_times::band& each : of.times.histogram())
      object["histogram"].push_back(
          {{"from_ns", each.from}, {"below_ns", each.below}, {"calls", each.calls}});
    return object;
  }

  text_sink& out_;
  const std::vector<std::string>& keys_;
  const layout& style_;
  std::vector<const row*> rows_;
};

}  // namespace opcore::detail
