#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/import/open.hpp>
#include <opcore/oprofile/merging.hpp>
#include <opcore/oprofile/specification.hpp>

namespace opcore::oprofile {

enum class demangling : std::uint8_t { none, normal, smart, shortened, by_reader };

/// Which profile a tool reads, and how, as its command line says.
///
///     profile_input input{.session_dir = "oprofile_data"};
///     input.specify({"session:previous", "event:cycles"});
///     const dataset data = input.load({}, inlined_frames::hidden);
struct profile_input {
  std::vector<std::string> inputs{};  ///< If there are none, `specify` finds sessions.
  std::string session_dir{};
  search_paths search{};
  sample_filter filter{};
  std::vector<std::string> merged{};  ///< For `merging::parse`.
  std::optional<inlined_frames> inlines{};
  demangling names = demangling::by_reader;
  std::vector<std::string> own{};            ///< As `load_options::own`.
  bool keeps_arguments = false;              ///< As `open_options::arguments`.
  detail::effect_decoder decoder = nullptr;  ///< As `open_options::decoder`.
  specification asked{};
  search_paths reader_search{};  ///< Without the inputs' archives: each reader knows its own.
  bool is_specified = false;

  /// Takes a profile specification, and puts the files of its sessions in `inputs`. From then on no
  /// output replaces them. Call it once.
  OPCORE_API void specify(const specification& side);
  /// The same, from its words. Throws if they make two sides.
  OPCORE_API void specify(const std::vector<std::string>& words);

  /// `filter` together with the specification. Take a new one for each source.
  [[nodiscard]] OPCORE_API sample_filter whole_filter() const;
  [[nodiscard]] OPCORE_API load_options options(const granularity& keep,
                                                inlined_frames by_default) const;

  [[nodiscard]] profile open(bool with_stacks) const {
    if (inputs.empty()) throw error{"no input has been found yet", "", "Call specify first."};
    return open_all(inputs, {with_stacks, reader_search, keeps_arguments, decoder});
  }

  /// Reads all inputs as one. It also keeps apart what the recording's columns need. Throws if the
  /// specification matches nothing.
  [[nodiscard]] OPCORE_API dataset load(const granularity& keep, inlined_frames by_default) const;
  /// Reads one input at a time. Throws if the specification matches none of them.
  OPCORE_API void load_each(
      const granularity& keep, inlined_frames by_default,
      const std::function<void(const dataset&, const std::string& path)>& visit) const;
};

}  // namespace opcore::oprofile

#ifndef OPCORE_COMPILED
#include <opcore/oprofile/detail/input_impl.hpp>
#endif
