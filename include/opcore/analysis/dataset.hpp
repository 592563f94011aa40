#pragma once

#include <opcore/analysis/detail/dataset_contents.hpp>
#include <opcore/base/api.hpp>
#include <opcore/model/profile.hpp>
#include <range/v3/range/concepts.hpp>
#include <range/v3/range/primitives.hpp>

namespace opcore {

/// How `load` reads.
struct load_options {
  granularity keep{};  ///< What `filter` tests is kept too.
  sample_filter filter{};
  inlined_frames inlines = inlined_frames::hidden;
  std::function<std::string(std::string_view)> demangle{};  ///< If set, in place of the table's.
  name_length names = name_length::by_reader;
  /// Globs for the sources or images that are the user's own. By default those are all that are not
  /// the system's or a toolchain's.
  std::vector<std::string> own{};

  /// All that will be kept. Without stacks, `open` can skip them too.
  [[nodiscard]] granularity needs() const {
    granularity all = keep;
    filter.add_needs(all);
    all.lines |= inlines == inlined_frames::shown;
    return all;
  }
};

/// A whole profile with its names: an immutable range of `sample_view`, in which equal samples have
/// been added up. Every report takes one. Copies are cheap, and share their samples.
class dataset {
 public:
  explicit dataset(std::shared_ptr<const detail::dataset_contents> contents)
      : contents_{std::move(contents)} {}

  /// Any view of one dataset's samples is a dataset again, with warnings of its own:
  ///
  ///     call_tree(data.samples() | ranges::views::filter(where("comm=make*")));
  ///
  /// A view cannot choose among stored arcs or probed calls, so reports on those throw.
  template <class Samples>
  requires(!std::same_as<std::remove_cvref_t<Samples>, dataset> && ranges::input_range<Samples> &&
           std::convertible_to<ranges::range_reference_t<Samples>, sample_view>)
      dataset(Samples&& samples) {  // NOLINT(bugprone-forwarding-reference-overload)
    std::vector<sample_view> chosen;
    if constexpr (ranges::sized_range<Samples>) chosen.reserve(ranges::size(samples));
    for (const sample_view& each : samples) chosen.push_back(each);
    contents_ = subset(std::move(chosen));
  }

  [[nodiscard]] std::span<const sample_view> samples() const& { return contents_->samples; }
  /// They would not outlive the statement. Give the dataset a name first.
  [[nodiscard]] std::span<const sample_view> samples() const&& = delete;
  [[nodiscard]] auto begin() const { return contents_->samples.begin(); }
  [[nodiscard]] auto end() const { return contents_->samples.end(); }
  /// The chosen part of `catalog().arcs`, for a source that has no whole stacks.
  [[nodiscard]] std::span<const sample_view> arcs() const {
    if (!contents_->arcs.empty()) contents_->require_no_view("stored arcs");
    return contents_->arcs;
  }
  [[nodiscard]] const opcore::catalog& catalog() const { return contents_->names->catalog; }

  /// All that weakens an answer, as the tools print it: too few samples, losses, missing names. Ask
  /// after making a report, since missing source lines matter only once they have been looked for.
  [[nodiscard]] OPCORE_API std::vector<notice> warnings() const;
  /// How many of the stacks are complete; nothing if there are no samples.
  [[nodiscard]] OPCORE_API std::optional<notice> stack_summary() const;

  friend const detail::dataset_contents& contents_of(const dataset& data) {
    return *data.contents_;
  }

 private:
  OPCORE_API static std::shared_ptr<const detail::dataset_contents> subset(
      std::vector<sample_view> chosen);

  std::shared_ptr<const detail::dataset_contents> contents_;
};

namespace detail {

inline naming& naming_of(const dataset& data) { return *contents_of(data).names; }

/// The two steps of `load`: reading every sample, and then choosing by the filter.
OPCORE_API dataset_contents read_all(const catalog& catalog, const batch_reader& next_batch,
                                     any_symbol_table table, const load_options& options);
OPCORE_API dataset choose_samples(dataset_contents all);

template <class Source, class Table>
dataset_contents read_all(Source&& source, Table&& table, const load_options& options) {
  const auto held = std::make_shared<std::tuple<Source, Table>>(std::forward<Source>(source),
                                                                std::forward<Table>(table));
  auto& read = std::get<0>(*held);
  dataset_contents all =
      read_all(read.catalog(), batches_of(read), any_symbol_table::of(std::get<1>(*held)), options);
  all.names->owned = held;
  return all;
}

/// The samples and stored arcs of a dataset that `keeps` accepts, which may be none.
OPCORE_API dataset part_of(const dataset& whole,
                           const std::function<bool(const sample_view&)>& keeps);
/// A short name depends on all the others, so they must be known before one is looked for.
OPCORE_API void name_all_functions(const dataset_contents& all);
inline void name_all_functions(const dataset& data) { name_all_functions(contents_of(data)); }

/// `about_lines` is false for a report that explains missing files itself.
OPCORE_API std::vector<notice> warnings_of(const dataset& data, bool about_lines);
/// A warning for each included name that no function has. If none has any, that is an error.
OPCORE_API std::vector<notice> check_included(const function_filter& filter, naming& names);

}  // namespace detail

/// Reads a whole source. Names are looked up later, when a report needs them, so the source and the
/// table must outlive the dataset, unless they are temporaries, which it takes over:
///
///     const dataset data = load(open("perf.data"), symbolizer{});
template <class Source, class Table>
requires SampleSource<std::remove_cvref_t<Source>> && SymbolTable<std::remove_cvref_t<Table>>
    dataset load(Source&& source, Table&& table, const load_options& options = {}) {
  return detail::choose_samples(
      detail::read_all(std::forward<Source>(source), std::forward<Table>(table), options));
}

}  // namespace opcore

#ifndef OPCORE_COMPILED
#include <opcore/analysis/detail/dataset_impl.hpp>
#endif
