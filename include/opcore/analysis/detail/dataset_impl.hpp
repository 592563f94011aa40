#pragma once

#include <opcore/analysis/dataset.hpp>
#include <opcore/analysis/detail/fold.hpp>
#include <opcore/analysis/detail/trust.hpp>
#include <opcore/model/memory_source.hpp>

namespace opcore {
namespace detail {

/// Removes the time of threads that never ran, which would outweigh the waits of those that work,
/// and says so. If they are all that was chosen, they are what was asked for, and stay.
inline std::optional<notice> set_idle_threads_apart(std::vector<sample_view>& samples) {
  const auto is_idle = [](const sample_view& each) {
    return each.raw().state == thread_state::idle;
  };
  if (std::ranges::all_of(samples, is_idle)) return std::nullopt;
  std::uint64_t time = 0;
  for (const sample_view& each : samples) time += is_idle(each) ? each.amount().weight : 0;
  if (std::erase_if(samples, is_idle) == 0) return std::nullopt;
  return notice{fmt::format("{:.2f} s of threads that never ran during the recording is left out",
                            static_cast<double>(time) / 1e9),
                "--where state=idle shows where they wait, and --where 'state=*' counts them in."};
}

/// The kernel's samples are left out, since their names are still coming on another core.
inline void prefetch_lines(const dataset_contents& chosen) {
  interner<const image*> wanted;
  for (const sample_view& each : chosen.samples)
    if (each.image().kind == image_kind::file && chosen.filter(each)) wanted.intern(&each.image());
  chosen.names->table.files->prefetch_lines(wanted.keys());
}

/// Adds what follows from the samples and the filter.
inline std::shared_ptr<dataset_contents> completed(dataset_contents chosen) {
  naming& names = *chosen.names;
  for (const sample& each : names.catalog.arcs)
    if (names.kept.stacks && chosen.filter.keeps_arc({each, names}))
      chosen.arcs.emplace_back(each, names);
  chosen.covered = {chosen.samples, names};
  return std::make_shared<dataset_contents>(std::move(chosen));
}

OPCORE_API dataset_contents read_all(const catalog& catalog, const batch_reader& next_batch,
                                     any_symbol_table table, const load_options& options) {
  granularity kept = options.needs();
  kept.stacks &= !catalog.has_skipped_stacks;
  if (table.files != nullptr) table.files->prefetch(catalog);
  dataset_contents all{std::make_shared<naming>(
      catalog, std::move(table).demangling(options.demangle), options.inlines, kept)};
  all.names->length = options.names;
  all.names->own.choose(options.own);
  all.samples = fold(next_batch, *all.names);
  all.names->own.survey(all.samples, kept.stacks);
  all.filter = options.filter;
  for (const sample_view& each : all.samples) all.recorded.add(each);
  return all;
}

OPCORE_API void name_all_functions(const dataset_contents& all) {
  naming& names = *all.names;
  for (const sample_view& each : all.samples) names.frames.innermost(leaf_of(each));
  for (std::size_t i = 1; names.kept.stacks && i < names.catalog.frame_count(); ++i)
    names.frames.innermost(frame_id(i));
}

OPCORE_API dataset choose_samples(dataset_contents all) {
  naming& names = *all.names;
  if (names.length == name_length::shortened || all.filter.may_use_short_names())
    name_all_functions(all);
  if (names.kept.lines && names.table.files != nullptr) prefetch_lines(all);
  std::erase_if(all.samples, std::not_fn(std::cref(all.filter)));
  if (auto note = names.kept.idle_threads ? std::nullopt : set_idle_threads_apart(all.samples))
    all.notes.push_back(std::move(*note));
  const auto contents = completed(std::move(all));
  // A probed function need have no samples, and can still be asked for by name.
  for (const call_group& each : catalog_access::calls(names.catalog))
    names.frames.holder(names.catalog.leaf(each.stack));
  std::ranges::move(check_included(contents->filter.functions, names),
                    std::back_inserter(contents->notes));

  names.loaded = contents;
  return dataset{contents};
}

OPCORE_API dataset part_of(const dataset& whole,
                           const std::function<bool(const sample_view&)>& keeps) {
  dataset_contents part = contents_of(whole);
  std::erase_if(part.samples, std::not_fn(keeps));
  part.arcs.clear();
  part.filter.accepts = [keeps, before = part.filter.accepts](const sample_view& taken,
                                                              const image& held) {
    return keeps(taken) && (!before || before(taken, held));
  };
  return dataset{completed(std::move(part))};
}

OPCORE_API std::vector<notice> warnings_of(const dataset& data, bool about_lines) {
  const dataset_contents& contents = contents_of(data);
  symbol_files* files = contents.names->table.files.get();
  auto found = weaknesses(data.catalog(), contents.recorded, contents.covered, files);
  if (about_lines && files != nullptr) {
    if (contents.names->frames.has_sought_lines())
      check_lines(data.catalog(), contents.covered, *files, found);
    std::ranges::move(files->doubts(), std::back_inserter(found));
  }
  if (contents.names->has_sought_wakers) check_wakers(data.catalog(), found);
  if (contents.names->own.has_missed_globs())
    found.push_back({"no sampled source file or image matches --own",
                     "opreport --group-by image,file lists them."});
  found.insert(found.end(), contents.notes.begin(), contents.notes.end());
  return found;
}

OPCORE_API std::vector<notice> check_included(const function_filter& filter, naming& names) {
  std::vector<notice> missing;
  if (filter.may_be_absent) return missing;
  for (const std::string& text : filter.included) {
    name_pattern pattern{names, text};
    std::size_t tried = 0;
    while (tried < names.functions.size() && !pattern.matches(function_id(tried))) ++tried;
    if (tried != names.functions.size()) continue;
    std::vector<std::string_view> others(tried);
    for (std::size_t i = 0; i < others.size(); ++i) others[i] = names.shown.of(function_id(i));
    missing.push_back({"no sampled function is called '" + text + "'",
                       suggestion(text, others) + "opreport -l lists them."});
  }
  if (!missing.empty() && missing.size() == filter.included.size())
    throw error{missing[0].text, "", missing[0].remedy};
  return missing;
}

}  // namespace detail

OPCORE_API std::vector<notice> dataset::warnings() const {
  return detail::warnings_of(*this, true);
}

OPCORE_API std::optional<notice> dataset::stack_summary() const {
  contents_->names->require_stacks();
  if (contents_->covered.entries == 0) return std::nullopt;
  return describe_stacks(catalog(), contents_->covered);
}

OPCORE_API std::shared_ptr<const detail::dataset_contents> dataset::subset(
    std::vector<sample_view> chosen) {
  using namespace detail;
  struct no_symbols {
    static std::optional<symbol> find_symbol(const image& /*owner*/, file_offset /*at*/) {
      return {};
    }
  };
  // Nothing tells which dataset an empty view is of.
  if (chosen.empty()) return load(memory_source{}, no_symbols{}).contents_;
  dataset_contents part{naming_of(chosen.front()).shared_from_this(), std::move(chosen)};
  for (const sample_view& each : part.samples) naming_of(each).require_same(*part.names);
  if (const auto whole = part.names->loaded.lock()) {
    part.is_view = part.samples.size() != whole->samples.size();
    part.recorded = whole->recorded;
    part.notes = whole->notes;
    part.filter = whole->filter;
  } else {
    part.is_view = true;
    for (const sample_view& each : part.samples) part.recorded.add(each);
  }
  return completed(std::move(part));
}

}  // namespace opcore
