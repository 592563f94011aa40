#pragma once

#include <opcore/base/host.hpp>
#include <opcore/base/io/output_rules.hpp>
#include <opcore/import/detail/input_paths.hpp>
#include <opcore/oprofile/input.hpp>
#include <opcore/symbols/perf_map_path.hpp>
#include <opcore/symbols/smart_name.hpp>
#include <opcore/symbols/symbolizer.hpp>

namespace opcore::detail {

/// A session's name that starts with a dot or a slash is a path.
inline std::vector<std::string> find_inputs(const std::string& session_dir,
                                            const std::string& name) {
  if (name.starts_with('.') || name.starts_with('/')) return {name};
  if (std::vector<std::string> parts = session_parts(session_dir, name); !parts.empty())
    return parts;
  throw error{"there is no recording of the session '" + name + "'", session_dir,
              exists("perf.data")
                  ? "To read the perf.data here, add --input perf.data."
                  : "Make one with 'operf COMMAND', or name one with --input or --session-dir."};
}

inline void protect_inputs(const std::vector<std::string>& inputs, const search_paths& search) {
  for (const std::string& each : inputs) {
    protected_files::add(each, protected_files::profile);
    for (const auto& part : perf_data::parts_beside(each))
      protected_files::add(part.second, protected_files::profile);
    if (!is_directory(each)) continue;
    for (const std::string& part : files_below(each))
      protected_files::add(each + "/" + part, protected_files::profile);
    protected_files::add(each + "/../../abi", protected_files::input);
  }
  for (const std::string& each : {search.kallsyms, search.vmlinux})
    protected_files::add(each, protected_files::input);
}

inline void protect_images(const catalog& catalog, const search_paths& search) {
  for (std::size_t i = 0; i < catalog.image_count(); ++i) {
    const image& each = catalog[image_id(i)];
    if (each.pid != 0 && catalog.info.format != "opcore")
      for (const char* end : {map_ending, spare_map_ending})
        protected_files::add(fmt::format("/tmp/perf-{}{}", each.pid, end), protected_files::input);
    if (each.kind == image_kind::file && each.path.starts_with('/'))
      protected_files::add(search.root + each.path, protected_files::binary);
  }
}

/// The error for a specification that matches no sample and no probed call.
inline std::optional<error> mismatch_of(const opcore::oprofile::specification& asked,
                                        const dataset_contents& all) {
  const catalog& catalog = all.names->catalog;
  const auto is_kept = [&](const sample_view& each) { return asked.keeps(each, each.image()); };
  if (!asked.selects() || std::ranges::any_of(all.samples, is_kept)) return std::nullopt;
  for (const call_group& each : catalog_access::calls(catalog))
    if (catalog.event_count() != 0 &&
        is_kept({{.stack = each.stack, .task = each.task}, *all.names}))
      return std::nullopt;
  std::set<std::string_view> images;
  for (const sample_view& each : all.samples) images.insert(base_name(each.image().path));
  const std::string hint =
      asked.bare_words().empty() ? "" : suggestion(base_name(asked.bare_words().back()), images);
  return error{"no samples match the profile specification '" + asked.text() + "'", "",
               hint +
                   "opreport --group-by app,image,event,pid,tid,cpu shows what there is; -1 was "
                   "not recorded."};
}

/// `opcore::load`, which calls `on_mismatch` before it filters.
inline dataset load_specified(const opcore::oprofile::profile_input& input, load_options options,
                              const std::function<void(const error&)>& on_mismatch) {
  const auto merged = opcore::oprofile::merging::parse(input.merged);
  if (merged.libraries && input.filter.only_applications)
    throw error{"--exclude-dependent leaves no libraries to merge", "",
                "Leave out -x or --merge=lib."};
  options.keep.builds |= input.inputs.size() == 1;
  symbolizer symbols{input.search};
  profile source = input.open(options.needs().stacks);
  merged.columns(source.catalog().info).add_needs(options.keep);
  dataset_contents all = read_all(std::move(source), std::move(symbols), options);
  if (const auto mismatch = mismatch_of(opcore::oprofile::specification{input.asked}, all))
    on_mismatch(*mismatch);
  protect_images(all.names->catalog, input.search);
  return choose_samples(std::move(all));
}

}  // namespace opcore::detail

namespace opcore::oprofile {

OPCORE_API void profile_input::specify(const std::vector<std::string>& words) {
  const auto sides = specification::parse(words);
  if (sides.size() != 1)
    throw error{"this tool does not compare profiles", "", "Use opreport -l { OLD } { NEW }."};
  specify(sides[0]);
}

OPCORE_API void profile_input::specify(const specification& side) {
  if (std::exchange(is_specified, true))
    throw error{"an input can be specified only once", "", "Make a new one for each profile."};
  asked = side;
  detail::raise_file_limit();
  for (const std::string& folder :
       search.root.empty() ? search.image_paths : std::vector<std::string>{search.root})
    if (!detail::is_directory(folder) && asked.values("archive").empty())
      throw error{"is not a folder", folder, "Check --root and --image-path."};
  const bool names_sessions = !asked.values("session").empty() || !asked.values("archive").empty();
  if (names_sessions && !inputs.empty()) {
    if (inputs.size() > 1 || !detail::is_directory(inputs[0]) || !asked.values("archive").empty())
      throw error{"--input cannot be mixed with archive:, or with session: unless it is one folder",
                  "", "Name every profile in the same way."};
    session_dir = inputs[0] + (detail::is_archive(inputs[0]) ? detail::system_session_dir : "");
    inputs.clear();
  }
  for (const std::string& archive : asked.values("archive")) {
    if (!detail::is_archive(archive))
      throw error{"is not an archive", archive, "Name a folder that oparchive has made."};
    session_dir = archive + detail::system_session_dir;
    search.root = archive;
  }
  if (inputs.empty()) {
    if (session_dir.empty()) session_dir = detail::default_session_dir();
    for (const std::string& name : asked.sessions())
      std::ranges::move(detail::find_inputs(session_dir, name), std::back_inserter(inputs));
    if (inputs.empty()) throw error{"session-exclude: leaves no session", "", "Exclude fewer."};
  }
  for (const std::string& each : std::exchange(inputs, {}))
    std::ranges::move(detail::resolve_input(each), std::back_inserter(inputs));
  detail::protect_inputs(inputs, search);
  // Whatever is found in an archive is checked against the recording, so all can be searched.
  reader_search = search;
  for (const std::string& each : inputs) {
    const std::string archive = detail::archive_of(each);
    if (search.root.empty()) search.root = archive;
    if (!archive.empty() && archive != detail::absolute_path(search.root))
      search.image_paths.push_back(archive);
  }
}

OPCORE_API sample_filter profile_input::whole_filter() const {
  sample_filter all = filter;
  if (asked.selects())
    all.accepts = [side = asked, before = filter.accepts](const sample_view& taken,
                                                          const image& held) {
      return side.keeps(taken, held) && (!before || before(taken, held));
    };
  return all;
}

OPCORE_API load_options profile_input::options(const granularity& keep,
                                               inlined_frames by_default) const {
  load_options all{keep, whole_filter(), inlines.value_or(by_default)};
  asked.add_needs(all.keep);
  all.own = own;
  if (names != demangling::by_reader)
    all.names = names == demangling::shortened ? name_length::shortened : name_length::whole;
  if (names == demangling::none)
    all.demangle = [](std::string_view name) { return std::string{name}; };
  if (names == demangling::smart)
    all.demangle = [](std::string_view name) { return detail::smart_name::of(demangle(name)); };
  return all;
}

OPCORE_API dataset profile_input::load(const granularity& keep, inlined_frames by_default) const {
  return detail::load_specified(*this, options(keep, by_default),
                                [](const error& mismatch) { throw error{mismatch}; });
}

OPCORE_API void profile_input::load_each(
    const granularity& keep, inlined_frames by_default,
    const std::function<void(const dataset&, const std::string& path)>& visit) const {
  if (inputs.empty()) std::ignore = open(false);
  profile_input part = *this;
  std::size_t mismatches = 0;
  const auto count = [&](const error& mismatch) {
    if (++mismatches == inputs.size()) throw error{mismatch};
  };
  for (const std::string& path : inputs) {
    part.inputs = {path};
    visit(detail::load_specified(part, options(keep, by_default), count), path);
  }
}

}  // namespace opcore::oprofile
