#pragma once

#include <opcore/formats/detail/amount_text.hpp>
#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/reports/detail/columns.hpp>

// What OProfile's text tables have in common. Scripts parse them, so the widths are fixed.
namespace opcore::detail {

struct layout {
  bool header = true;
  bool full_paths = false;
  bool global_percent = false;  ///< Nested rows are shares of everything, not of their parent.
  bool confidence = false;
  bool addresses = false;
  bool accumulated = false;
  bool source_lines = false;
  bool reversed = false;
  double threshold = 0;
  bool plain_numbers = false;  ///< Amounts have no unit, for programs that read OProfile's tables.

  [[nodiscard]] std::string amount(const tally& sum, const event& of) const {
    if (!plain_numbers) return amount_text(sum, of);
    return std::to_string(counts_samples(of) ? sum.samples : sum.weight);
  }
  [[nodiscard]] std::string title(const event& of) const {
    return plain_numbers ? "samples" : amount_title(of);
  }

  [[nodiscard]] std::string path(const std::string& full) const {
    return printable(full_paths ? full : base_name(full));
  }

  /// A full path is where the file is now, as inside an archive.
  [[nodiscard]] std::string image(const resolver& names, text_id recorded) const {
    return path(full_paths ? names.found_at(recorded) : names[recorded]);
  }

  [[nodiscard]] std::string location(const resolver& names, const code_location& at) const {
    return at.file == text_id::empty ? "(no location information)"
                                     : fmt::format("{}:{}", path(names[at.file]), at.line);
  }
};

/// Seven characters wide.
inline std::string percent_text(double value) {
  if (value == 0) return "      0";
  std::string text =
      std::abs(value) > 0.001 ? fmt::format("{:7.4f}", value) : fmt::format("{:7.1e}", value);
  if (text.starts_with("100.")) text.pop_back();
  return text;
}

inline std::string interval_text(const tally& amount, const tally& whole, const event& of) {
  if (!counts_samples(of)) return "---";
  const interval range = amount.confidence_in(whole);
  return fmt::format("[{:5.2f}, {:5.2f}]", range.low, range.high);
}

/// The lines that say which CPU and which events a table is about.
inline std::string header_text(const recording_info& info, const classes& columns) {
  std::string text = "CPU: " + printable(!info.cpu.empty()       ? info.cpu
                                         : !info.machine.empty() ? info.machine
                                                                 : "unknown");
  if (info.cpu_mhz > 0) text += fmt::format(", speed {:.6g} MHz (estimated)", info.cpu_mhz);
  text += '\n';
  for (const event* each : columns.events()) {
    if (info.cpu_type == "timer") {
      text += "Profiling through timer interrupt\n";
      continue;
    }
    std::string about = each->description.empty() ? each->name : each->description;
    if (each->period == 0 && each->frequency != 0)
      about += fmt::format(", sampled at {} Hz", each->frequency);
    text += fmt::format("Counted {} events ({}) with a unit mask of {:#04x} ({}) count {}\n",
                        printable(each->name), printable(about), each->unit_mask,
                        each->unit_mask == 0 ? "No unit mask" : "as recorded", each->period);
  }
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (const std::string line = columns.description(i); !line.empty())
      text += printable(line) + '\n';
  return text;
}

}  // namespace opcore::detail
