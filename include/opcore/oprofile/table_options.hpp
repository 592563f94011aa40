#pragma once

#include <opcore/analysis/filter.hpp>
#include <opcore/formats/table_style.hpp>
#include <opcore/oprofile/merging.hpp>

namespace opcore::oprofile {

/// What `opreport --sort` takes.
inline constexpr std::array<std::string_view, 6> sort_keys{"sample", "image", "app-name",
                                                           "symbol", "debug", "vma"};

/// OProfile's flags for its tables.
struct table_options : table_style {
  merging merged{};
  bool global_percent = false;  ///< Nested rows are shares of everything, not of their parent.
  bool addresses = false;
  bool accumulated = false;
  bool details = false;  ///< A row for each sampled address.
  std::vector<std::string> sort{};
  function_filter blocks{};  ///< The functions that get a block in a call graph.
};

/// What an XML report says of how it was made.
struct xml_title {
  std::string command;
  std::vector<std::pair<std::string, std::string>> options;  ///< Names and values.
};

}  // namespace opcore::oprofile
