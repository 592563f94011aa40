#pragma once

#include <boost/container/small_vector.hpp>
#include <opcore/analysis/sample_view.hpp>

namespace opcore::detail {

/// One tally for each class of a report.
class tallies {
 public:
  void add(std::size_t column, const tally& more) {
    if (column >= columns_.size()) columns_.resize(column + 1);
    columns_[column] += more;
  }

  tallies& operator+=(const tallies& more) {
    for (std::size_t i = 0; i < more.columns_.size(); ++i) add(i, more[i]);
    return *this;
  }

  tally operator[](std::size_t column) const {
    return column < columns_.size() ? columns_[column] : tally{};
  }

  /// Whether the share in any class is at least `percent`.
  [[nodiscard]] bool reaches(double percent, const tallies& whole) const {
    for (std::size_t i = 0; i < columns_.size(); ++i)
      if (columns_[i].percent_of(whole[i]) >= percent) return true;
    return percent <= 0;
  }

  /// Heavier comes first. A later class decides only where the earlier ones are equal.
  friend std::strong_ordering rank(const tallies& a, const tallies& b) {
    for (std::size_t i = 0; i < std::max(a.columns_.size(), b.columns_.size()); ++i)
      if (a[i].weight != b[i].weight) return b[i].weight <=> a[i].weight;
    return std::strong_ordering::equal;
  }

 private:
  boost::container::small_vector<tally, 1> columns_;
};

/// The groups of columns in one of OProfile's tables: one for each event that has samples.
class classes {
 public:
  classes(const catalog& names, std::span<const sample_view> samples)
      : columns_(names.event_count()) {
    std::vector<bool> is_sampled(names.event_count());
    for (const sample_view& each : samples) is_sampled[index(each.raw().event)] = true;
    for (std::size_t i = 0; i < is_sampled.size(); ++i) {
      columns_[i] = events_.size();
      if (is_sampled[i] || (samples.empty() && i == 0)) events_.push_back(&names[event_id(i)]);
    }
  }

  [[nodiscard]] std::size_t size() const { return events_.size(); }
  [[nodiscard]] const std::vector<const event*>& events() const { return events_; }
  [[nodiscard]] std::size_t column_of(const sample_view& taken) const {
    return columns_[index(taken.raw().event)];
  }
  void add(tallies& to, const sample_view& taken) const {
    to.add(column_of(taken), taken.amount());
  }

 private:
  std::vector<std::size_t> columns_;
  std::vector<const event*> events_;
};

}  // namespace opcore::detail
