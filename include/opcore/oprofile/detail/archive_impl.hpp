#pragma once

#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/formats/recording.hpp>
#include <opcore/oprofile/archive.hpp>
#include <opcore/oprofile/detail/archive_plan.hpp>
#include <opcore/sources/oprofile/sample_file.hpp>
#include <opcore/symbols/file_symbols.hpp>
#include <opcore/symbols/symbolizer.hpp>

namespace opcore::detail {

/// The plan for the inputs of a tool.
struct planned_archive : archive_plan {
  std::map<std::string, std::vector<std::string>> sessions;
  std::set<std::string> copied;  ///< OProfile's sessions, which keep their files.

  explicit planned_archive(const opcore::oprofile::profile_input& input) {
    const dataset data = input.load({.hosts = false, .cmdlines = false}, inlined_frames::hidden);
    add_images(data, dynamic_cast<file_symbols&>(*naming_of(data).table.files).images());
    sessions = sessions_of(input.inputs);
    for (const auto& [name, parts] : sessions)
      if (parts.size() == 1 && is_directory(parts[0])) copied.insert(parts[0]);
    for (const std::string& each : input.inputs)
      if (copied.contains(each)) add_oprofile_session(each, data);
  }
};

template <class Parse>
auto parse_oprofile_file(const std::string& path, Parse parse) try {
  protected_files::add(path, protected_files::input);
  return parse(input_file{path}.read_all());
} catch (const malformed& damage) {
  throw error{damage.cause(), path,
              "Give a sample file, and with --abi the 'abi' file of its session."};
}

}  // namespace opcore::detail

namespace opcore::oprofile {

OPCORE_API archive_result write_archive(const std::string& folder, const profile_input& input) {
  using namespace detail;
  if (absolute_path(folder) == "/")
    throw error{"an archive in / would overwrite the system's own files", "", "Choose a folder."};
  const std::string own_sessions = absolute_path(folder + system_session_dir);
  for (const std::string& each : input.inputs)
    if (!own_sessions.empty() && absolute_path(each).starts_with(own_sessions + "/"))
      throw error{"holds the profile that is to be archived", folder,
                  "Choose another output directory."};
  planned_archive plan{input};
  std::vector<std::string> names;
  for (const auto& each : plan.sessions) names.push_back(each.first);
  const output_folder top{folder, missing_folders::create};
  plan.check_places(top, names);
  const output_folder samples = archive_plan::samples_folder(top);
  for (const auto& [name, parts] : plan.sessions) {
    const bool is_recording = !plan.copied.contains(parts[0]);
    if (is_recording) {
      profile_input part = input;
      part.inputs = parts;
      staged_file out{samples, recording_name(name), file_content::recording, 0600};
      profile source = part.open(true);
      symbolizer symbols{input.search};
      convert(source.catalog(), batches_of(source), any_symbol_table::of(symbols),
              input.whole_filter(), out);
      plan.warnings.insert(plan.warnings.end(), source.catalog().warnings.begin(),
                           source.catalog().warnings.end());
    }
    archive_plan::clear_session(samples, name, is_recording);
  }
  plan.copy_to(top);
  const std::string list = join(names, ",");
  return {shell_word("archive:" + folder) +
              (list == "current" ? "" : " " + shell_word("session:" + list)),
          plan.warnings};
}

OPCORE_API std::vector<notice> list_archive(const output& out, const profile_input& input) {
  const detail::planned_archive plan{input};
  for (const auto& each : plan.items) sink_of(out).print("{}\n", detail::printable(each.source));
  for (const std::string& each : input.inputs)
    if (!plan.copied.contains(each))
      sink_of(out).print("{}\n", detail::printable(detail::absolute_path(each)));
  sink_of(out).finish();
  return plan.warnings;
}

OPCORE_API bool convert_sample_file(const std::string& path, const std::string& abi_path,
                                    const std::string& to, bool even_if_native) {
  using detail::oprofile::abi;
  const abi layout = detail::parse_oprofile_file(abi_path, abi::parse);
  if (layout == abi::native() && !even_if_native)
    throw error{"the input ABI is identical to the native one, so no conversion is necessary", "",
                "Use --force to convert all the same."};
  if (path.ends_with(".jo")) return false;
  const auto content = detail::parse_oprofile_file(
      path, [&](detail::bytes data) { return detail::oprofile::sample_file::parse(data, layout); });
  detail::staged_file out{to, detail::file_content::recording, 0666};
  out.write(content.encode());
  out.publish();
  return true;
}

}  // namespace opcore::oprofile
