#pragma once

#include <opcore/analysis/selection.hpp>
#include <opcore/analysis/trust.hpp>
#include <opcore/model/profile.hpp>

namespace opcore::detail {

/// A profile that has been read whole, folded and filtered: what every tool reports on.
class loaded_profile {
 public:
  /// `table` must also have `explain_missing_names` and `explain_missing_lines`.
  template <SymbolTable Table>
  loaded_profile(profile source, std::shared_ptr<Table> table, bool inlines)
      : source_{std::move(source)},
        explain_{[table](const image& owner) { return table->explain_missing_names(owner); }},
        explain_lines_{[table](const image& owner) { return table->explain_missing_lines(owner); }},
        names_{source_.catalog(), *table, inlines} {}
  loaded_profile(const loaded_profile&) = delete;
  loaded_profile& operator=(const loaded_profile&) = delete;
  ~loaded_profile() = default;

  /// Call once. `needs` must include those of `chosen`.
  void read(const selection& chosen, const distinctions& needs) {
    samples_ = fold(source_, names_, needs);
    for (const sample_view& each : samples_) recorded_[each.raw().event] += each.amount();
    std::erase_if(samples_, [&](const sample_view& each) { return !chosen.keeps(each); });
    coverage_.emplace(samples_, names_, needs.stacks);
  }

  [[nodiscard]] const opcore::catalog& catalog() const { return source_.catalog(); }
  resolver& names() { return names_; }
  [[nodiscard]] const std::vector<sample_view>& samples() const { return samples_; }
  [[nodiscard]] const coverage& covered() const { return coverage_.value(); }
  [[nodiscard]] std::vector<notice> warnings() const {
    auto found = weaknesses(catalog(), recorded_, covered(), explain_);
    if (names_.has_sought_lines()) check_lines(catalog(), covered(), explain_lines_, found);
    return found;
  }

 private:
  profile source_;
  name_explainer explain_;  // It keeps the symbol table alive.
  std::function<std::optional<notice>(const image&)> explain_lines_;
  resolver names_;
  std::vector<sample_view> samples_;
  std::map<event_id, tally> recorded_;
  std::optional<coverage> coverage_;
};

}  // namespace opcore::detail
