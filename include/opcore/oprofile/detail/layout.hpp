#pragma once

#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/oprofile/detail/column_titles.hpp>
#include <opcore/oprofile/detail/separated_profile.hpp>
#include <opcore/oprofile/table_options.hpp>

// What OProfile's text tables have in common. Scripts parse them, so the widths are fixed.
namespace opcore::detail {

struct layout : opcore::oprofile::table_options {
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
  [[nodiscard]] std::string image(const naming& names, text_id recorded) const {
    return path(full_paths ? names.images.found_at(recorded) : names[recorded]);
  }

  [[nodiscard]] std::string location(const naming& names, const code_location& at) const {
    return location_text(names[at.file], at.line, full_paths);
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
  if (!has_known_error(of)) return "---";
  const interval range = amount.confidence_in(whole, of);
  return fmt::format("[{:5.2f}, {:5.2f}]", range.low, range.high);
}

}  // namespace opcore::detail
