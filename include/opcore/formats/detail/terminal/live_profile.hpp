#pragma once

#include <sys/file.h>

#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/dataset.hpp>
#include <opcore/analysis/detail/fold.hpp>
#include <opcore/analysis/detail/weighted_counts.hpp>
#include <opcore/analysis/policies.hpp>
#include <opcore/sources/opcore/reader.hpp>
#include <opcore/symbols/symbolizer.hpp>

namespace opcore::detail {

/// Keeps totals of a recording that is still growing. Each update reads only what is new.
class live_profile {
 public:
  using row_key = std::pair<event_id, std::vector<std::string>>;
  using totals = std::map<row_key, tally>;

  live_profile(const std::string& path, const search_paths& search, const load_options& options,
               const std::vector<std::string>& keys)
      : path_{path},
        file_{file::open_regular(path)},
        reader_{checked(path), catalog_, options.needs().stacks, true},
        symbols_{search},
        names_{catalog_, any_symbol_table::of(symbols_).demangling(options.demangle),
               options.inlines, options.needs()},
        chosen_{options.filter},
        policy_{by::keys(join(keys, ","))} {
    names_.length = options.names;
    names_.own.choose(options.own);
  }

  /// False once the recorder has ended, and everything has been read.
  bool update() {
    constexpr std::size_t recent_updates = 5;
    // A recorder holds this lock for as long as it samples.
    const bool is_growing = ::flock(file_.descriptor(), LOCK_SH | LOCK_NB) != 0;
    reader_.look_for_more();
    std::vector<sample_view> fresh = fold([&] { return reader_.next_batch(); }, names_);
    std::erase_if(fresh, [&](const sample_view& each) { return !chosen_(each); });
    for (const sample_view& each : fresh) sizes_[each.raw().event].add(each);
    // The first update holds all of the past.
    if (++updates_ == 2 || recent_.size() == recent_updates) recent_.pop_front();
    totals& latest = recent_.emplace_back();
    for (const row& each : aggregate(fresh, policy_)) {
      latest[{each.event, each.labels}] += each.amount;
      all_[{each.event, each.labels}] += each.amount;
    }
    return is_growing;
  }

  /// Whether another recording has taken the path, as after `opcontrol --reset`.
  [[nodiscard]] bool is_replaced() const {
    const file present = file::open_regular(path_);
    return present && present.status().st_ino != file_.status().st_ino;
  }

  [[nodiscard]] const opcore::catalog& catalog() const { return catalog_; }

  [[nodiscard]] naming& names() { return names_; }
  [[nodiscard]] const totals& all() const { return all_; }
  [[nodiscard]] const std::map<event_id, weighted_counts>& sizes() const { return sizes_; }

  /// Of the last few updates.
  [[nodiscard]] totals recent() const {
    totals sum;
    for (const totals& each : recent_)
      for (const auto& [key, amount] : each) sum[key] += amount;
    return sum;
  }

 private:
  [[nodiscard]] input_file checked(const std::string& path) const {
    const bool may_be_one = file_ || errno == ENOENT || errno == EACCES;
    if (path == "-" || !may_be_one ||
        (file_ && !native::reader::recognises(file_.read_at(0, native::magic.size()))))
      throw error{"--live follows only a file that operf or opcontrol writes", path,
                  "Leave out --live."};
    return input_file{path};
  }

  std::string path_;
  file file_;
  opcore::catalog catalog_;
  native::reader reader_;
  symbolizer symbols_;
  naming names_;
  sample_filter chosen_;
  by_keys policy_;

  totals all_;
  std::map<event_id, weighted_counts> sizes_;
  std::deque<totals> recent_;
  std::size_t updates_ = 0;
};

}  // namespace opcore::detail
