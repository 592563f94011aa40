#pragma once

#include <opcore/analysis/loaded_profile.hpp>
#include <opcore/object/search_paths.hpp>

#include "tools.hpp"

namespace opcore {
class symbolizer;
}

namespace opcore::tools {

/// The flags that every tool which reads a profile has, and the reading itself.
struct profile_input {
  arguments inputs;
  std::string session_dir;
  search_paths search;
  detail::selection chosen;
  std::optional<bool> inlines;
  bool demangles = true;

  void declare(command_line& flags);

  /// Takes the words that are not flags.
  void specify(const arguments& words);

  /// `inlines_by_default` holds unless `--inline` or `--no-inline` was given. A tool that reads
  /// the binaries itself passes a symbolizer made from `search`.
  [[nodiscard]] std::unique_ptr<detail::loaded_profile> load(
      detail::distinctions needs, bool inlines_by_default,
      std::shared_ptr<symbolizer> symbols = nullptr) const;
};

/// Reads a percentage from 0 to 100.
double parse_threshold(const std::string& text);

/// Prints the warnings, and for a report on stacks how many of them are complete.
void tell_trust(const detail::loaded_profile& loaded, bool uses_stacks);

}  // namespace opcore::tools
