#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/formats/detail/terminal/live_profile.hpp>
#include <opcore/formats/detail/terminal/screen.hpp>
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

/// A width of 0 is for a file or a pipe.
inline std::vector<styled_line> live_frame(live_profile& followed,
                                           const std::vector<std::string>& keys,
                                           const table_style& style, std::size_t width,
                                           std::size_t height) {
  const catalog& catalog = followed.catalog();
  std::uint64_t samples = 0;
  for (const auto& each : followed.all()) samples += each.second.samples;
  grid rows = live_grid(followed, keys, style, std::max<std::size_t>(height, 4) - 3);
  const bool is_short = followed.names().shortens(width != 0);
  if (is_short) shorten_symbols(rows, followed.names());
  std::vector<styled_line> lines =
      aligned_grid{rows, {true, style.full_paths, is_short ? width : 0}}.lines();
  const std::string figures =
      fmt::format(": {} samples, {} lost. Recent: the last 5 seconds. Leave with q.", samples,
                  catalog.counted(counter::lost_samples));
  const std::string title =
      printable(catalog.info.command.empty() ? "The whole system" : catalog.info.command);
  const std::size_t room = width != 0 ? width - std::min(width, figures.size()) : 40;
  lines.insert(lines.begin(), styled_line{{std::string{first_columns(title, room)} + figures}});
  return lines;
}

/// Where the live view is drawn: on a terminal's screen, or else one frame after another.
class live_display {
 public:
  live_display() {
    if (terminal_screen::is_available()) screen_.emplace();
  }

  /// Shows a frame for a second, or only briefly if it is the last. False if it was, or if the user
  /// has asked to leave. The last frame stays in view.
  bool show(
      const std::function<std::vector<styled_line>(std::size_t width, std::size_t height)>& draw,
      bool is_last) {
    constexpr std::size_t usual_height = 24;
    std::vector<styled_line> frame;
    for (const std::uint64_t end = now() + 1'000'000'000; screen_;) {
      screen_->show(frame = draw(terminal_screen::width(), terminal_screen::height()));
      if (is_last) break;
      const std::uint64_t present = now();
      if (present >= end) return true;
      const std::string key = screen_->next_key(static_cast<int>((end - present) / 1'000'000 + 1));
      is_last = key == "q" || key == terminal_screen::leave;
    }
    const bool was_on_screen = screen_.has_value();
    screen_.reset();
    text_sink out;
    out.write(was_on_screen ? out.colours.paint(frame)
                            : out.colours.paint(draw(0, usual_height)) + '\n');
    out.finish();
    return !is_last && signals_.next(1000) == 0;
  }

 private:
  signal_queue signals_{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  std::optional<terminal_screen> screen_;
};

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::show_live(const std::string& path,
                                                         const search_paths& search,
                                                         const load_options& options,
                                                         const std::vector<std::string>& keys,
                                                         const table_style& style) {
  load_options asked = options;
  by::keys(detail::join(keys, ",")).add_needs(asked.keep);
  std::optional<detail::live_profile> followed{std::in_place, path, search, asked, keys};
  const auto draw = [&](std::size_t width, std::size_t height) {
    return live_frame(*followed, keys, style, width, height);
  };
  for (detail::live_display display;;) {
    const bool is_growing = followed->update();
    if (!display.show(draw, !is_growing && !followed->is_replaced())) break;
    if (followed->is_replaced()) followed.emplace(path, search, asked, keys);
  }
  return followed->catalog().warnings;
}
