#pragma once

#include <opcore/analysis/detail/idle_threads.hpp>
#include <opcore/analysis/detail/selection.hpp>
#include <opcore/analysis/detail/trust.hpp>
#include <opcore/model/profile.hpp>
#include <opcore/reports/detail/columns.hpp>

namespace opcore::detail {

/// A profile that has been read whole, folded and filtered: what every tool reports on.
class loaded_profile {
 public:
  /// `table` must also have `explain_missing_names`, `explain_missing_lines`, `doubts` and
  /// `prefetch_lines`.
  template <SymbolTable Table>
  loaded_profile(profile source, std::shared_ptr<Table> table, bool inlines)
      : source_{std::move(source)},
        explain_{[table](const image& owner) { return table->explain_missing_names(owner); }},
        explain_lines_{[table](const image& owner) { return table->explain_missing_lines(owner); }},
        doubts_{[table] { return table->doubts(); }},
        prefetch_lines_{
            [table](std::span<const image* const> owners) { table->prefetch_lines(owners); }},
        names_{source_.catalog(), *table, inlines} {}
  loaded_profile(const loaded_profile&) = delete;
  loaded_profile& operator=(const loaded_profile&) = delete;
  ~loaded_profile() = default;

  /// Call once. `needs` must include those of `chosen`. `kept` is what `--merge` has left apart.
  void read(const selection& chosen, distinctions needs, const separation& kept) {
    const recording_info& info = catalog().info;
    apart_ = {kept.cpus && info.separate_cpus,
              kept.processes && info.separate_threads,
              kept.threads && info.separate_threads,
              kept.libraries && info.separate_libraries,
              kept.unit_masks,
              kept.libraries && info.separate_kernel};
    needs.cpus = needs.cpus || apart_.cpus;
    needs.threads = needs.threads || apart_.processes;
    samples_ = fold(source_, names_, needs);
    for (const sample_view& each : samples_) recorded_.add(each);
    mismatch_ = check_specification(chosen.asked);
    if (mismatch_ && !chosen.may_match_nothing) throw error{*mismatch_};
    if (needs.lines) prefetch_lines(chosen);
    std::erase_if(samples_, [&](const sample_view& each) { return !chosen.keeps(each); });
    if (!needs.states) left_out_ = set_idle_threads_apart(samples_);
    if (needs.stacks)
      for (const sample& each : catalog().arcs)
        if (chosen.keeps_arc({each, names_})) arcs_.emplace_back(each, names_);
    coverage_.emplace(samples_, names_, needs.stacks);
    // A probed function need have no samples, and can still be asked for by name.
    for (const call_group& each : catalog_access::calls(catalog()))
      names_.holder_of(catalog().leaf(each.stack));
    unknown_symbols_ = chosen.symbols.check_included(names_);
  }

  /// The column groups of OProfile's tables.
  [[nodiscard]] classes columns() const { return {catalog(), samples_, apart_}; }
  /// The arcs of a source that has no whole stacks.
  [[nodiscard]] const std::vector<sample_view>& arcs() const { return arcs_; }
  [[nodiscard]] const opcore::catalog& catalog() const { return source_.catalog(); }
  resolver& names() { return names_; }
  [[nodiscard]] const std::vector<sample_view>& samples() const { return samples_; }
  [[nodiscard]] const coverage& covered() const { return coverage_.value(); }
  /// Set if the specification matched nothing, and was allowed to.
  [[nodiscard]] const std::optional<error>& mismatch() const { return mismatch_; }
  /// `about_lines` is false for a tool that explains missing files itself.
  [[nodiscard]] std::vector<notice> warnings(bool about_lines = true) const {
    auto found = weaknesses(catalog(), recorded_, covered(), explain_);
    if (about_lines && names_.has_sought_lines())
      check_lines(catalog(), covered(), explain_lines_, found);
    if (about_lines) std::ranges::move(doubts_(), std::back_inserter(found));
    if (left_out_) found.push_back(*left_out_);
    found.insert(found.end(), unknown_symbols_.begin(), unknown_symbols_.end());
    return found;
  }

 private:
  /// The kernel's samples are left out, since their names are still coming on another core.
  void prefetch_lines(const selection& chosen) {
    std::vector<bool> is_wanted(catalog().image_count());
    std::vector<const image*> wanted;
    for (const sample_view& each : samples_) {
      const image& owner = each.image();
      if (is_wanted[index(owner.id)] || owner.kind != image_kind::file || !chosen.keeps(each))
        continue;
      is_wanted[index(owner.id)] = true;
      wanted.push_back(&owner);
    }
    prefetch_lines_(wanted);
  }

  std::optional<error> check_specification(const specification& asked) {
    const auto is_kept = [&](const sample_view& each) { return asked.keeps(each, each.image()); };
    if (!asked.selects() || std::ranges::any_of(samples_, is_kept)) return std::nullopt;
    for (const call_group& each : catalog_access::calls(catalog()))
      if (catalog().event_count() != 0 &&
          is_kept({{.stack = each.stack, .task = each.task}, names_}))
        return std::nullopt;
    std::set<std::string_view> images;
    for (const sample_view& each : samples_) images.insert(base_name(each.image().path));
    const std::string hint =
        asked.bare_words().empty() ? "" : suggestion(base_name(asked.bare_words().back()), images);
    return error{"no samples match the profile specification '" + asked.text() + "'", "",
                 hint +
                     "opreport --group-by app,image,event,pid,tid,cpu shows what there is; -1 was "
                     "not recorded."};
  }

  profile source_;
  name_explainer explain_;  // It keeps the symbol table alive.
  std::function<std::optional<notice>(const image&)> explain_lines_;
  std::function<std::vector<notice>()> doubts_;
  std::function<void(std::span<const image* const>)> prefetch_lines_;
  resolver names_;
  separation apart_;
  std::vector<sample_view> samples_;
  std::vector<sample_view> arcs_;
  std::vector<notice> unknown_symbols_;
  std::optional<notice> left_out_;
  recorded_totals recorded_;
  std::optional<coverage> coverage_;
  std::optional<error> mismatch_;
};

}  // namespace opcore::detail
