#pragma once

#include <opcore/reports/detail/annotate/line_counter.hpp>
#include <opcore/reports/detail/function_tree.hpp>

namespace opcore::detail {

/// Charges each sample to the instructions, lines and files of its callers, once to each.
class call_site_counter {
 public:
  /// `is_wanted` chooses the calling frames. Those of functions that `code` lacks get an entry
  /// there only with `adds_functions`.
  call_site_counter(naming& names, line_counter& lines, sampled_code& code,
                    std::function<bool(frame_id)> is_wanted, bool adds_functions)
      : names_{names},
        lines_{lines},
        code_{code},
        is_wanted_{std::move(is_wanted)},
        adds_functions_{adds_functions} {}

  /// `built_at` tells when an image's file was written, or gives 0.
  void add(const dataset& data, const column_set& columns,
           const std::function<std::uint64_t(const image&)>& built_at) {
    const auto add_labels = [&](frame_id id, std::vector<std::uint32_t>& labels) {
      const auto [entry, is_new] = by_frame_.try_emplace(id);
      if (is_new && is_wanted_(id)) entry->second = sums_of(id, built_at);
      labels.insert(labels.end(), entry->second.begin(), entry->second.end());
    };
    std::vector<std::vector<const sample_view*>> by_column(columns.size() + 1);
    for (const sample_view& each : data) by_column[columns.position_of(each)].push_back(&each);
    function_tree<std::uint32_t> callers{recursion::kept, decltype(callers)::equal_paths::apart};
    for (std::size_t column = 0; column < columns.size(); ++column) {
      callers.clear();
      for (const sample_view* each : by_column[column])
        callers.add(
            callers.node_of_frames(names_, names_.catalog.caller(each->raw().stack), 0, add_labels),
            each->amount());
      callers.add_up_inclusive(
          [&](std::uint32_t node) { return std::array{std::size_t{callers.label(node)}}; },
          [&](std::size_t sum, const tally& amount) {
            columns.add(*sums_[std::uint32_t(sum)], {by_column[column][0]->raw(), amount, names_});
          });
    }
  }

 private:
  std::vector<std::uint32_t> sums_of(frame_id id,
                                     const std::function<std::uint64_t(const image&)>& built_at) {
    std::vector<std::uint32_t> sums;
    const image& owner = names_.catalog[names_.catalog[id].image];
    const function_id holder = names_.frames.holder(id);
    const auto listed = code_.images.find(owner.id);
    if (adds_functions_ ||
        (listed != code_.images.end() && listed->second.functions.contains(holder)))
      sums.push_back(sums_.intern(&code_.images[owner.id].functions[holder].calls[id]));
    for (const code_location& step : names_.frames.locations(id)) {
      if (step.file == text_id::empty) continue;
      annotated_file& file = lines_.file_at(step, built_at(owner));
      sums.insert(sums.end(),
                  {sums_.intern(&file.calls), sums_.intern(&file.lines[step.line].calls)});
    }
    return sums;
  }

  naming& names_;
  line_counter& lines_;
  sampled_code& code_;
  std::function<bool(frame_id)> is_wanted_;
  bool adds_functions_;
  interner<tallies*> sums_;
  boost::unordered_flat_map<frame_id, std::vector<std::uint32_t>> by_frame_;
};

}  // namespace opcore::detail
