#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>
#include <opcore/analysis/dataset.hpp>
#include <opcore/analysis/policies.hpp>

namespace opcore {

/// One tally for each column of a report.
class tallies {
 public:
  /// `leads` is true for the columns of the report's first event, by whose sum rows are sorted.
  void add(std::size_t column, const tally& more, bool leads) {
    if (column >= columns_.size()) columns_.resize(column + 1);
    columns_[column] += more;
    lead_ += leads ? more.weight : 0;
  }

  tallies& operator+=(const tallies& more) {
    for (std::size_t i = 0; i < more.columns_.size(); ++i) add(i, more[i], false);
    lead_ += more.lead_;
    return *this;
  }

  tally operator[](std::size_t column) const {
    return column < columns_.size() ? columns_[column] : tally{};
  }

  /// Whether the share in any column is at least `percent`.
  [[nodiscard]] bool reaches(double percent, const tallies& whole) const {
    for (std::size_t i = 0; i < columns_.size(); ++i)
      if (columns_[i].percent_of(whole[i]) >= percent) return true;
    return percent <= 0;
  }

  /// Heavier comes first. Single columns decide only where the sums are equal.
  friend std::strong_ordering rank(const tallies& a, const tallies& b) {
    if (a.lead_ != b.lead_) return b.lead_ <=> a.lead_;
    for (std::size_t i = 0; i < std::max(a.columns_.size(), b.columns_.size()); ++i)
      if (a[i].weight != b[i].weight) return b[i].weight <=> a[i].weight;
    return std::strong_ordering::equal;
  }

 private:
  boost::container::small_vector<tally, 1> columns_;
  std::uint64_t lead_ = 0;
};

/// The amounts that a report shows side by side: one for each event that has samples, and for each
/// CPU, process or thread if `keys` has those, as `by::keys("cpu,pid,tid")` does.
class column_set {
 public:
  /// `shown_as`, unless it is empty, has for each event the one whose column it shares.
  explicit column_set(const dataset& data, detail::by_keys keys = {},
                      std::vector<event_id> shown_as = {})
      : catalog_{&data.catalog()}, keys_{std::move(keys)}, shown_as_{std::move(shown_as)} {
    for (const detail::key& each : keys_.chosen)
      if (!each.is_number() || each.what > detail::key::field::cpu)
        throw error{"columns are separated only by cpu, pid and tid"};
    detail::interner<std::uint64_t> seen;
    for (const sample_view& each : data)
      if (seen.insert(identity_of(each)).second) columns_.push_back(column_for(each));
    if (columns_.empty() && catalog_->event_count() != 0)
      columns_.push_back({decltype(column::values)(keys_.chosen.size(), -1)});
    std::ranges::sort(columns_);
    columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());
    for (const column& each : columns_) events_.try_emplace(each.event, &(*catalog_)[each.event]);
  }

  [[nodiscard]] const opcore::catalog& catalog() const { return *catalog_; }
  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  [[nodiscard]] event_id event_id_of(std::size_t i) const { return columns_[i].event; }
  [[nodiscard]] const event& event_of(std::size_t i) const { return (*catalog_)[event_id_of(i)]; }
  /// The events of all columns, each once.
  [[nodiscard]] const auto& events() const { return events_; }

  /// What a key such as `by::cpu` is in a column; -1 if the columns do not separate by it.
  [[nodiscard]] std::int64_t value(std::size_t i, const detail::by_key& key) const {
    const auto found = std::ranges::find(keys_.chosen, key.chosen.what, &detail::key::what);
    return found != keys_.chosen.end() ? columns_[i].values[found - keys_.chosen.begin()] : -1;
  }

  [[nodiscard]] bool differ_in(const detail::by_key& key) const {
    for (std::size_t i = 1; i < size(); ++i)
      if (value(i, key) != value(0, key)) return true;
    return false;
  }

  /// `size()` for a stored arc whose column has no samples.
  [[nodiscard]] std::size_t position_of(const sample_view& taken) const {
    if (keys_.chosen.empty() && taken.raw().event == event_id_of(0)) return 0;
    const auto [entry, is_new] = positions_.try_emplace(identity_of(taken));
    if (!is_new) return entry->second;
    const auto [found, end] = std::equal_range(columns_.begin(), columns_.end(), column_for(taken));
    return entry->second = found == end ? size() : found - columns_.begin();
  }

  void add(tallies& to, const sample_view& taken) const {
    if (const std::size_t i = position_of(taken); i != size())
      to.add(i, taken.amount(), event_id_of(i) == events_.begin()->first);
  }

 private:
  struct column {
    std::vector<std::int64_t> values;
    event_id event{};

    friend auto operator<=>(const column&, const column&) = default;
  };

  /// All that a column's keys may depend on.
  static std::uint64_t identity_of(const sample_view& taken) {
    const sample& raw = taken.raw();
    return detail::pack(raw.task, detail::index(raw.event) << 20U | ((raw.cpu + 1U) & 0xfffffU));
  }

  [[nodiscard]] column column_for(const sample_view& taken) const {
    const auto values = keys_.key(taken);
    const event_id event = taken.raw().event;
    return {{values.begin(), values.end()},
            shown_as_.empty() ? event : shown_as_[detail::index(event)]};
  }

  const opcore::catalog* catalog_;
  detail::by_keys keys_;
  std::vector<event_id> shown_as_;
  std::vector<column> columns_;
  boost::container::flat_map<event_id, const event*> events_;
  mutable boost::unordered_flat_map<std::uint64_t, std::size_t> positions_;
};

}  // namespace opcore
