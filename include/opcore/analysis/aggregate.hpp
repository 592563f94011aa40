#pragma once

#include <opcore/analysis/detail/time_slices.hpp>
#include <opcore/analysis/policy.hpp>
#include <range/v3/range/concepts.hpp>

namespace opcore {

/// The samples of one event that a policy put together.
struct row {
  event_id event{};
  std::string event_name{};
  std::vector<std::string> labels{};
  tally amount{};
  tally total{};  ///< Of all rows of this event.

  [[nodiscard]] double percent() const { return amount.percent_of(total); }
  /// The true share is in this range for 95% of recordings.
  [[nodiscard]] interval confidence() const { return amount.confidence_in(total); }
  [[nodiscard]] std::string label() const { return detail::join(labels, "  "); }
};

/// Rows by event, then heaviest first, then by label. It is a range, and owns its text.
class table {
 public:
  explicit table(std::vector<row> rows) : rows_{std::move(rows)} {
    std::sort(rows_.begin(), rows_.end(), [](const row& a, const row& b) {
      return std::tie(a.event, b.amount.weight, a.labels) <
             std::tie(b.event, a.amount.weight, b.labels);
    });
  }

  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  const row& operator[](std::size_t i) const { return rows_[i]; }

  /// The first `count` rows of each event. Their shares stay as they are.
  [[nodiscard]] table top(std::size_t count) const {
    std::vector<row> kept;
    for (std::size_t i = 0; i < rows_.size(); ++i)
      if (i < count || rows_[i - count].event != rows_[i].event) kept.push_back(rows_[i]);
    return table{std::move(kept)};
  }

 private:
  std::vector<row> rows_;
};

/// Adds up a range of `sample_view` in one pass, in memory that grows only with the rows.
/// Different events never share a row. A wait is split across the slices of `by::time`.
template <ranges::input_range Samples, AggregationPolicy Policy>
requires std::convertible_to<ranges::range_reference_t<Samples>, sample_view> table
aggregate(Samples&& samples, const Policy& policy) {
  using policy_key = std::remove_cvref_t<decltype(policy.key(std::declval<const sample_view&>()))>;
  boost::unordered_flat_map<std::pair<event_id, policy_key>, std::size_t> positions;
  std::vector<row> rows;
  const auto add = [&](const sample_view& taken) {
    const event_id event = taken.raw().event;
    const auto [entry, is_new] = positions.try_emplace({event, policy.key(taken)}, rows.size());
    if (is_new) rows.push_back({event, taken.event().name, detail::labels_of(policy, taken)});
    rows[entry->second].amount += taken.amount();
  };
  const detail::time_slices slices{detail::slice_length_of(policy)};
  for (const sample_view& taken : samples) {
    if (slices.cuts(taken.raw())) {
      slices.for_each_part(taken.raw(), [&](const sample& part) {
        add({part, detail::resolver_of(taken)});
      });
    } else {
      add(taken);
    }
  }
  std::map<event_id, tally> totals;
  for (const row& each : rows) totals[each.event] += each.amount;
  for (row& each : rows) each.total = totals[each.event];
  return table{std::move(rows)};
}

}  // namespace opcore
