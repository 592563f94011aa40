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
  /// If its event `states_error`: in 95% of recordings its weight is off by no more than this.
  std::optional<double> error{};

  [[nodiscard]] double percent() const { return amount.percent_of(total); }
  /// The true share is in this range for 95% of recordings.
  [[nodiscard]] interval confidence() const {
    return amount.confidence_in(total, {.states_error = error.has_value()});
  }
  [[nodiscard]] std::string label() const { return detail::join(labels, "  "); }
};

namespace detail {

inline bool is_listed_before(const row& a, const row& b) {
  return std::tie(a.event, b.amount.weight, a.labels) <
         std::tie(b.event, a.amount.weight, b.labels);
}

/// Sorts samples into rows by a policy: the one way in which tables, trees and graphs separate.
template <AggregationPolicy Policy>
class grouping {
 public:
  explicit grouping(Policy policy) : policy_{std::move(policy)} {}

  /// The position of a sample's row, which is made if there is none.
  std::size_t row_of(const sample_view& taken) {
    if (names_ == nullptr) names_ = &naming_of(taken);
    names_->require_same(naming_of(taken));
    const event_id event = taken.raw().event;
    const auto [position, is_new] = positions_.insert({event, policy_.key(taken)});
    if (is_new) rows_.push_back({event, taken.event().name, labels_of(policy_, taken)});
    return position;
  }

  /// Counts a sample, or each part of a wait that spans several slices of time, and then calls
  /// `visit(position, part)`.
  template <class Visit>
  void add(const sample_view& taken, Visit visit) {
    const auto count = [&](const sample_view& part) {
      const std::size_t position = row_of(part);
      rows_[position].amount += part.amount();
      visit(position, part);
    };
    // A dataset without times has cut its waits as it was loaded.
    if (!naming_of(taken).kept.times || !slices_.cuts(summed(taken))) return count(taken);
    slices_.for_each_part(summed(taken), [&](const sample& part) {
      count({part, naming_of(taken)});
    });
  }

  /// By position, with their totals.
  std::vector<row> take_rows() {
    std::map<event_id, tally> totals;
    for (const row& each : rows_) totals[each.event] += each.amount;
    for (row& each : rows_) {
      each.total = totals[each.event];
      if (names_->catalog[each.event].states_error)
        each.error = each.amount.error(unseen_bytes(names_->catalog));
    }
    return std::move(rows_);
  }

 private:
  Policy policy_;
  const naming* names_ = nullptr;
  time_slices slices_{slice_length_of(policy_)};
  interner<std::pair<event_id, key_type<Policy>>> positions_;
  std::vector<row> rows_;
};

}  // namespace detail

/// Rows by event, then heaviest first, then by label. It is a range, and owns its text.
class table {
 public:
  explicit table(std::vector<row> rows) : rows_{std::move(rows)} {
    std::sort(rows_.begin(), rows_.end(), detail::is_listed_before);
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
///
///     for (const row& each : aggregate(data, per_library & by::symbol).top(10))
///       fmt::print("{:5.1f}%  {}\n", each.percent(), each.label());
template <ranges::input_range Samples, AggregationPolicy Policy>
requires std::convertible_to<ranges::range_reference_t<Samples>, sample_view> table
aggregate(Samples&& samples, const Policy& policy) {
  detail::grouping<Policy> groups{policy};
  for (const sample_view& taken : samples) groups.add(taken, [](auto, const auto&) {});
  return table{groups.take_rows()};
}

}  // namespace opcore
