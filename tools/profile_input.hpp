#pragma once

#include <opcore/analysis/detail/loaded_profile.hpp>
#include <opcore/object/search_paths.hpp>

#include "tools.hpp"

namespace opcore::detail {
class file_symbols;
class staged_file;
class text_sink;
}  // namespace opcore::detail

namespace opcore::tools {

/// The flags that every tool which reads a profile has, and the reading itself.
struct profile_input {
  enum class demangling : std::uint8_t { none, normal, smart };

  arguments inputs;
  std::string session_dir;
  search_paths search;
  search_paths reader_search;  ///< Without the inputs' archives: each reader knows its own.
  detail::selection chosen;
  arguments merged;
  std::optional<bool> inlines;
  /// Whether a function is one in all the inputs' builds. A report on its addresses cannot have
  /// that.
  bool merges_builds = false;
  demangling names = demangling::normal;
  /// Whether the profile is read with its command's arguments. `declare_presentation` leaves that
  /// to `--arguments`, so no writer sees them unasked.
  bool keeps_arguments = true;

  /// The flags that find a profile, its samples and its binaries. OProfile's `-V` takes a list in
  /// all tools but one.
  void declare(command_line& flags, bool verbose_takes_list = true);
  /// The flags for how a report names and groups what it shows.
  void declare_presentation(command_line& flags);

  /// Takes the words that are not flags as a profile specification, and finds its sessions.
  /// From then on no output replaces them.
  void specify(const arguments& words);
  void specify(const detail::specification& asked);

  [[nodiscard]] detail::separation unmerged() const;
  [[nodiscard]] profile open(bool with_stacks) const;

  /// `inlines_by_default` holds unless `--inline` or `--no-inline` was given. A tool that reads
  /// the binaries itself passes a `file_symbols` made from `search`.
  [[nodiscard]] std::unique_ptr<detail::loaded_profile> load(
      detail::distinctions needs, bool inlines_by_default,
      std::shared_ptr<detail::file_symbols> symbols = nullptr) const;
};

/// Writes the chosen samples as an opcore recording, and returns their number.
std::uint64_t write_recording(const profile_input& input, detail::staged_file& out);

/// Keeps outputs from replacing a file that the user named; `-` is standard input.
void protect_input(const std::string& path, const char* role);

/// For a `source_store` whose text goes to `out`: no output replaces a source that it reads, and
/// `out` is no more readable than any.
std::function<void(const std::string&)> quoted_in(detail::text_sink& out);

/// Reads a percentage from 0 to 100.
double parse_threshold(const std::string& text);

/// Prints the warnings, and for a report on stacks how many of them are complete.
void tell_trust(const detail::loaded_profile& loaded, bool uses_stacks);

}  // namespace opcore::tools
