#pragma once

#include <opcore/formats/detail/grid.hpp>
#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/record/count/event_counts.hpp>

namespace opcore::detail {

/// Writes `ocount`'s tables in OProfile's layout.
struct count_writer {
  bool is_brief = false;
  std::uint64_t interval = 0;  ///< Nanoseconds between tables; 0 if there is only one.

  void write(text_sink& out, const event_counts& counts) const {
    out.write("\n");
    if (interval != 0) {
      out.print("{}{}\n", is_brief ? "timestamp," : "Current time (seconds since epoch): ",
                timestamp(counts.wall_time));
    } else if (!is_brief) {
      out.print("Events were actively counted for {}.\n", length(counts.duration));
    }
    is_brief ? write_csv(out, counts) : write_table(out, counts);
  }

 private:
  static constexpr std::uint64_t second = 1'000'000'000;

  /// In tenths of a second, unless those could not tell the intervals apart.
  [[nodiscard]] std::string timestamp(std::uint64_t time) const {
    const std::uint64_t milliseconds = time % second / 1'000'000;
    return interval % (second / 10) == 0 ? fmt::format("{}.{}", time / second, milliseconds / 100)
                                         : fmt::format("{}.{:03}", time / second, milliseconds);
  }

  static std::string length(std::uint64_t time) {
    return time < second ? fmt::format("{} nanoseconds", time)
                         : fmt::format("{:.1f} seconds", static_cast<double>(time) / second);
  }

  static std::string label(const event_counts::row& row) {
    return row.event + (row.mask.empty() ? "" : ":" + row.mask) +
           (row.modes.empty() ? "" : ":" + row.modes);
  }

  static std::string in_thousands(std::uint64_t number) {
    std::string digits = std::to_string(number);
    for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
    return digits;
  }

  static void write_csv(text_sink& out, const event_counts& counts) {
    for (const event_counts::row& row : counts.rows) {
      if (row.place) out.print("{},", *row.place);
      out.print("{},{},{:.2f}\n", csv_cell(label(row)), row.total.count,
                row.total.percent_counted());
    }
  }

  static void write_table(text_sink& out, const event_counts& counts) {
    std::size_t width = 0;
    bool has_places = false;
    for (const event_counts::row& row : counts.rows) {
      width = std::max(width, 9 + row.event.size() + row.mask.size() + row.modes.size());
      has_places = has_places || row.place;
    }
    const auto line = [&](std::string_view event, std::string_view place, std::string_view count,
                          std::string_view percent) {
      return fmt::format("{:<{}}{}{:<24} {}", event, width,
                         has_places ? fmt::format("{:<10}", place) : "", count, percent);
    };
    out.print("Event counts ({}) for {}:\n", counts.is_scaled() ? "scaled" : "actual",
              printable(counts.subject));
    out.print("\t{}\n", out.colours.bold(line("Event", counts.places_are_cpus ? "CPU" : "Task ID",
                                              "Count", "% time counted")));
    for (const event_counts::row& row : counts.rows)
      out.print("\t{}\n", line(printable(label(row)), std::to_string(row.place.value_or(0)),
                               in_thousands(row.total.count),
                               fmt::format("{:.2f}", row.total.percent_counted())));
  }
};

}  // namespace opcore::detail
