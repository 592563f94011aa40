#pragma once

#include <opcore/formats/detail/report_grids.hpp>
#include <opcore/formats/detail/terminal/live_profile.hpp>
#include <opcore/formats/detail/terminal/live_screen.hpp>

#include "opreport_options.hpp"

namespace opcore::tools {

/// The rows that were busiest of late, and then those with the largest totals.
inline detail::grid live_grid(const detail::live_profile& followed, const report_options& options,
                              std::size_t most_rows) {
  using kind = detail::grid::kind;
  auto recent = followed.recent();
  std::map<event_id, std::array<tally, 2>> wholes;
  for (const auto& [key, amount] : followed.all()) {
    wholes[key.first][0] += recent[key];
    wholes[key.first][1] += amount;
  }
  std::vector<std::pair<std::array<double, 2>, const detail::live_profile::row_key*>> order;
  for (const auto& [key, amount] : followed.all())
    order.push_back(
        {{recent[key].percent_of(wholes[key.first][0]), amount.percent_of(wholes[key.first][1])},
         &key});
  std::ranges::stable_sort(order, std::greater{}, [](const auto& each) { return each.first; });
  auto sizes = followed.sizes();
  detail::grid data{
      {{"recent %", kind::percent}, {"total %", kind::percent}, {"samples", kind::number}}, {}};
  if (wholes.size() > 1) data.columns.push_back({"event"});
  for (const std::string& name : options.keys) data.columns.push_back(detail::key_column(name));
  for (const auto& [shares, key] : order) {
    const std::uint64_t samples = sizes[key->first].take(followed.all().at(*key));
    if (data.rows.size() == most_rows) break;
    if (std::max(shares[0], shares[1]) < options.style.threshold) continue;
    auto& row = data.rows.emplace_back(arguments{fmt::format("{:.2f}", shares[0]),
                                                 fmt::format("{:.2f}", shares[1]),
                                                 std::to_string(samples)});
    if (wholes.size() > 1) row.push_back(followed.known()[key->first].name);
    row.insert(row.end(), key->second.begin(), key->second.end());
  }
  return data;
}

inline std::string live_frame(const detail::live_profile& followed, const report_options& options,
                              std::size_t height) {
  const catalog& catalog = followed.known();
  std::uint64_t samples = 0;
  for (const auto& each : followed.all()) samples += each.second.samples;
  const auto colours = detail::palette::for_stream(STDOUT_FILENO);
  return fmt::format(
             "{}: {} samples, {} lost. Recent: the last 5 seconds. Leave with q.\n",
             detail::printable(catalog.info.command.empty() ? "The whole system"
                                                            : catalog.info.command.substr(0, 40)),
             samples, catalog.counted(detail::counter::lost_samples)) +
         detail::aligned_text(live_grid(followed, options, height - 2), true,
                              options.style.full_paths, colours);
}

/// `opreport --live`. It ends with the recording, or when the user leaves.
inline void show_live(const report_options& options) {
  const profile_input& input = options.input;
  if (input.inputs.size() != 1) throw error{"--live follows one recording", "", "Name only one."};
  std::optional<detail::live_profile> followed;
  const auto follow = [&] {
    followed.emplace(input.inputs[0], input.search, input.chosen, options.keys, options.needs,
                     input.inlines.value_or(false));
    if (input.names == profile_input::demangling::none)
      followed->names().demangle = [](std::string_view name) { return std::string{name}; };
  };
  follow();
  for (detail::live_screen screen;;) {
    const bool is_growing = followed->update();
    screen.show(live_frame(*followed, options, screen.height()));
    if ((!is_growing && !followed->is_replaced()) || !screen.wait()) break;
    if (followed->is_replaced()) follow();
  }
  std::ranges::for_each(followed->known().warnings, warn);
}

}  // namespace opcore::tools
