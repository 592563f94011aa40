#pragma once

#include <fmt/format.h>

#include <boost/container/small_vector.hpp>
#include <opcore/analysis/sample_view.hpp>

namespace opcore::detail {

/// One tally for each class of a report.
class tallies {
 public:
  /// `leads` is true for the classes of the report's first event, by whose sum rows are sorted.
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

  /// Whether the share in any class is at least `percent`.
  [[nodiscard]] bool reaches(double percent, const tallies& whole) const {
    for (std::size_t i = 0; i < columns_.size(); ++i)
      if (columns_[i].percent_of(whole[i]) >= percent) return true;
    return percent <= 0;
  }

  /// Heavier comes first. Single classes decide only where the sums are equal.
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

/// What a report keeps apart. The recording asks for the first three, and `--merge` turns any off.
struct separation {
  bool cpus = false;
  bool processes = false;
  bool threads = false;
  bool libraries = true;  ///< Otherwise each image is an application of its own.
  bool unit_masks = true;
  bool kernel = true;  ///< Otherwise the kernel and each module are applications of their own.
};

/// The groups of columns in one of OProfile's tables: one for each event that has samples, and for
/// each CPU, process or thread if those are separated.
class classes {
 public:
  struct column {
    std::int32_t cpu = -1;  ///< -1 where the report does not separate.
    std::int32_t pid = -1;
    std::int32_t tid = -1;
    event_id event{};

    friend auto operator<=>(const column&, const column&) = default;
  };

  classes(const catalog& catalog, std::span<const sample_view> samples,
          const separation& apart = {})
      : catalog_{catalog}, apart_{apart} {
    for (std::size_t i = 0; i < catalog.event_count(); ++i) {
      std::size_t first = 0;
      while (first != i && (apart.unit_masks ||
                            !differ_only_in_mask(catalog[event_id(first)], catalog[event_id(i)])))
        ++first;
      merged_events_.push_back(event_id(first));
    }
    for (const sample_view& each : samples) positions_.emplace(column_for(each), 0);
    if (samples.empty() && catalog.event_count() != 0) positions_.emplace(column{}, 0);
    for (auto& [each, position] : positions_) {
      position = columns_.size();
      columns_.push_back(each);
      if (std::ranges::count(event_ids_, each.event) == 0) event_ids_.push_back(each.event);
    }
    std::ranges::sort(event_ids_);
  }

  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  const column& operator[](std::size_t i) const { return columns_[i]; }
  [[nodiscard]] const event& event_of(std::size_t i) const { return catalog_[columns_[i].event]; }

  /// The events of all classes, each once.
  [[nodiscard]] std::vector<const event*> events() const {
    std::vector<const event*> found;
    found.reserve(event_ids_.size());
    for (const event_id each : event_ids_) found.push_back(&catalog_[each]);
    return found;
  }

  /// Whether the classes differ in a member of `column`.
  template <class Member>
  [[nodiscard]] bool differ_in(Member member) const {
    return std::ranges::any_of(
        columns_, [&](const column& each) { return each.*member != columns_.front().*member; });
  }

  [[nodiscard]] column column_for(const sample_view& taken) const {
    return {apart_.cpus ? taken.raw().cpu : -1, apart_.processes ? taken.task().pid : -1,
            apart_.threads ? taken.task().tid : -1, merged_events_[index(taken.raw().event)]};
  }

  /// An arc of a class that has no samples is left out.
  void add(tallies& to, const sample_view& taken) const {
    if (const auto found = positions_.find(column_for(taken)); found != positions_.end())
      to.add(found->second, taken.amount(), found->first.event == event_ids_.front());
  }

  /// The application that is charged for the sample's code in `held`.
  [[nodiscard]] text_id app_of(const sample_view& taken, image_id held) const {
    // Idle time and interrupts are no program's use of the kernel, and stay apart from it.
    const bool is_no_process = taken.task().pid == 0 && taken.app().kind == image_kind::unknown;
    const bool is_apart =
        catalog_[held].in_kernel() ? apart_.kernel || is_no_process : apart_.libraries;
    return resolver_of(taken).path_of(is_apart ? taken.task().app : held);
  }

  /// Such as "cpu:1", or "cycles:100000" if only events are told apart.
  [[nodiscard]] std::string title(std::size_t i) const {
    std::vector<std::string> parts;
    for (const auto& [tag, text, value] : axes(i))
      parts.push_back(fmt::format("{}:{}", tag, spelled(value)));
    if (parts.empty() || event_ids_.size() > 1)
      parts.push_back(fmt::format("{}:{}", event_of(i).name, event_of(i).period));
    return join(parts, " ");
  }

  /// A line for the header; empty if only events are told apart.
  [[nodiscard]] std::string description(std::size_t i) const {
    std::vector<std::string> parts;
    for (const auto& [tag, text, value] : axes(i))
      parts.push_back(fmt::format("{} {}", text, spelled(value)));
    if (!parts.empty() && event_ids_.size() > 1) parts.push_back(event_of(i).name);
    return join(parts, ", ");
  }

 private:
  static std::string spelled(std::int32_t id) { return id == -1 ? "all" : std::to_string(id); }

  static bool differ_only_in_mask(const event& a, const event& b) {
    return a.name == b.name && a.period == b.period;
  }

  /// A thread's id tells its process too.
  [[nodiscard]] std::vector<std::tuple<const char*, const char*, std::int32_t>> axes(
      std::size_t i) const {
    std::vector<std::tuple<const char*, const char*, std::int32_t>> found;
    if (differ_in(&column::cpu)) found.emplace_back("cpu", "Samples on CPU", columns_[i].cpu);
    if (differ_in(&column::tid)) {
      found.emplace_back("tid", "Processes with a thread ID of", columns_[i].tid);
    } else if (differ_in(&column::pid)) {
      found.emplace_back("tgid", "Processes with a thread group ID of", columns_[i].pid);
    }
    return found;
  }

  const catalog& catalog_;
  separation apart_;
  std::map<column, std::size_t> positions_;
  std::vector<column> columns_;
  std::vector<event_id> event_ids_;
  std::vector<event_id> merged_events_;
};

}  // namespace opcore::detail
