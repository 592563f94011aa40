#pragma once

#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/formats/detail/terminal/live_profile.hpp>
#include <opcore/formats/detail/terminal/live_screen.hpp>
#include <opcore/formats/live.hpp>

namespace opcore::detail {

/// The rows that were busiest of late, and then those with the largest totals.
inline grid live_grid(const live_profile& followed, const std::vector<std::string>& keys,
                      const table_style& style, std::size_t most_rows) {
  using kind = grid::kind;
  auto recent = followed.recent();
  std::map<event_id, std::array<tally, 2>> wholes;
  for (const auto& [key, amount] : followed.all()) {
    wholes[key.first][0] += recent[key];
    wholes[key.first][1] += amount;
  }
  std::vector<std::pair<std::array<double, 2>, const live_profile::row_key*>> order;
  for (const auto& [key, amount] : followed.all())
    order.push_back(
        {{recent[key].percent_of(wholes[key.first][0]), amount.percent_of(wholes[key.first][1])},
         &key});
  std::ranges::stable_sort(order, std::greater{}, [](const auto& each) { return each.first; });
  auto sizes = followed.sizes();
  grid data{
      {{"recent %", kind::percent, 2}, {"total %", kind::percent, 2}, {"samples", kind::number}}};
  if (wholes.size() > 1) data.columns.push_back({"event"});
  for (const std::string& name : keys) data.columns.push_back(key_column(name));
  for (const auto& [shares, key] : order) {
    const std::uint64_t samples = sizes[key->first].take(followed.all().at(*key));
    if (data.rows.size() == most_rows) break;
    if (std::max(shares[0], shares[1]) < style.threshold) continue;
    auto& row = data.rows.emplace_back(std::vector<grid::cell>{shares[0], shares[1], samples});
    if (wholes.size() > 1) row.emplace_back(followed.catalog()[key->first].name);
    row.insert(row.end(), key->second.begin(), key->second.end());
  }
  return data;
}

inline std::string live_frame(const live_profile& followed, const std::vector<std::string>& keys,
                              const table_style& style, std::size_t height) {
  const catalog& catalog = followed.catalog();
  std::uint64_t samples = 0;
  for (const auto& each : followed.all()) samples += each.second.samples;
  const auto colours = palette::for_stream(STDOUT_FILENO);
  return fmt::format("{}: {} samples, {} lost. Recent: the last 5 seconds. Leave with q.\n",
                     printable(catalog.info.command.empty() ? "The whole system"
                                                            : catalog.info.command.substr(0, 40)),
                     samples, catalog.counted(counter::lost_samples)) +
         aligned_text(live_grid(followed, keys, style, height - 2), true, style.full_paths,
                      colours);
}

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::show_live(const std::string& path,
                                                         const search_paths& search,
                                                         const load_options& options,
                                                         const std::vector<std::string>& keys,
                                                         const table_style& style) {
  load_options asked = options;
  by::keys(detail::join(keys, ",")).add_needs(asked.keep);
  std::optional<detail::live_profile> followed{std::in_place, path, search, asked, keys};
  for (detail::live_screen screen;;) {
    const bool is_growing = followed->update();
    screen.show(live_frame(*followed, keys, style, screen.height()));
    if ((!is_growing && !followed->is_replaced()) || !screen.wait()) break;
    if (followed->is_replaced()) followed.emplace(path, search, asked, keys);
  }
  return followed->catalog().warnings;
}
