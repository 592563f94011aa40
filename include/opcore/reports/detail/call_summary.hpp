#pragma once

#include <bit>
#include <opcore/analysis/detail/loaded_profile.hpp>

namespace opcore::detail {

/// How often some calls were made, and how long they took. Times are in nanoseconds.
class call_times {
 public:
  void add(const call_group& more) {
    calls += more.calls;
    if (!more.is_timed || more.calls == 0) return;
    timed += more.calls;
    total += more.total - std::min(more.total, more.recursive);
    longest = std::max(longest, more.longest);
    sum_ += more.total;
    by_duration_[more.total / more.calls] += more.calls;
  }

  [[nodiscard]] std::uint64_t mean() const { return sum_ / std::max<std::uint64_t>(timed, 1); }

  /// The shortest duration that `percent` of the timed calls did not exceed, to within 3%.
  [[nodiscard]] std::uint64_t percentile(std::uint64_t percent) const {
    const std::uint64_t rank = (timed * percent + 99) / 100;
    std::uint64_t passed = 0;
    for (const auto& [duration, count] : by_duration_)
      if (rank < timed && (passed += count) >= rank) return std::min(duration, longest);
    return longest;
  }

  struct band {
    std::uint64_t from = 0;
    std::uint64_t below = 0;
    std::uint64_t calls = 0;
  };

  /// A band for each power of two, from the shortest call's to the longest one's.
  [[nodiscard]] std::vector<band> histogram() const {
    std::vector<band> bands;
    const auto band_from = [](std::uint64_t from) {
      return band{from,
                  from >> 63U != 0 ? ~std::uint64_t{0} : std::max<std::uint64_t>(2 * from, 1)};
    };
    for (const auto& [duration, count] : by_duration_) {
      if (bands.empty()) bands.push_back(band_from(std::bit_floor(duration)));
      while (bands.back().from < std::bit_floor(duration))
        bands.push_back(band_from(bands.back().below));
      bands.back().calls += count;
    }
    return bands;
  }

  std::uint64_t calls = 0;
  std::uint64_t timed = 0;  ///< Those whose end was seen.
  std::uint64_t total = 0;  ///< Recursion counts once.
  std::uint64_t longest = 0;

 private:
  std::uint64_t sum_ = 0;
  std::map<std::uint64_t, std::uint64_t> by_duration_;
};

/// What `opreport --probes` shows.
class call_summary {
 public:
  struct row {
    std::string symbol{};
    std::string image{};
    bool is_marker = false;
    std::vector<std::string> labels{};  ///< One for each of the `keys`.
    call_times times{};
    std::map<std::string, call_times> callers{};
  };

  /// A row for each function or marker, and for each value of the keys named in `apart`.
  call_summary(loaded_profile& loaded, const selection& chosen,
               const std::vector<std::string>& apart) {
    const std::vector<call_group>& groups = catalog_access::calls(loaded.catalog());
    if (groups.empty() || loaded.catalog().event_count() == 0) throw absence(loaded.catalog());
    for (const condition& each : chosen.conditions)
      if (each.tested()) use(*each.tested());
    for (const std::string& name : apart) {
      if (name == "symbol" || name == "image") continue;
      use(parsed_.emplace_back(key::parse(name)));
      keys.push_back(name);
    }
    for (const call_group& each : groups) {
      const sample_view call{{.stack = each.stack, .task = each.task}, loaded.names()};
      if ((each.calls != 0 || keys.empty()) && chosen.keeps(call)) add(each, call);
    }
    std::ranges::stable_sort(rows, [](const row& a, const row& b) {
      return std::tie(b.times.total, b.times.calls, a.symbol, a.image, a.labels) <
             std::tie(a.times.total, a.times.calls, b.symbol, b.image, b.labels);
    });
  }

  /// Everything that weakens the figures.
  [[nodiscard]] std::vector<notice> warnings(const catalog& catalog) const {
    std::vector<notice> found = catalog.warnings;
    check_probes(catalog, found);
    if (rows.empty())
      found.push_back({"none of the calls passes the filters",
                       "opreport --probes --group-by KEY lists the values that a key has."});
    if (const std::string brief = symbols_that([](const call_times& of) {
          return of.timed != 0 && of.percentile(50) < 10 * probe_hit_cost;
        });
        !brief.empty())
      found.push_back({fmt::format("each time includes one probe hit of about {} us, which "
                                   "distorts calls as short as those of {}",
                                   probe_hit_cost / 1000, brief),
                       "That does not affect the counts. For the time, record without --probe."});
    if (const std::string open =
            symbols_that([](const call_times& of) { return of.timed != of.calls; });
        !open.empty())
      found.push_back({"some calls of " + open + " are counted but not timed",
                       "They were inlined, ended in an exception, a longjmp or a tail call to "
                       "unknown code, or outlasted the recording."});
    return found;
  }

  std::vector<std::string> keys;
  std::vector<row> rows;  ///< The greatest total first.

 private:
  static error absence(const catalog& catalog) {
    std::string remedy = "Record with: sudo operf --probe FUNCTION COMMAND";
    if (!catalog.warnings.empty()) remedy += ". Note that " + catalog.warnings.front().text + ".";
    return error{"this profile has no probed calls", "", remedy};
  }

  void use(const key& asked) {
    using field = key::field;
    constexpr std::array unknown{field::event, field::cpu, field::mode, field::state, field::time};
    if (std::ranges::count(unknown, asked.what) != 0)
      throw error{fmt::format("probed calls have no '{}'", key::names.at(index(asked.what))), "",
                  "Use a key such as caller, comm, pid or tid."};
    tells_callers_apart_ = tells_callers_apart_ || asked.what == field::caller;
  }

  void add(const call_group& group, const sample_view& call) {
    resolver& names = resolver_of(call);
    const catalog& catalog = call.catalog();
    const function_id callee = names.holder_of(leaf_of(call));
    const stack_id above = catalog.caller(group.stack);
    const bool is_marker = call.image().path == marker_image;
    const std::string image =
        (is_marker ? catalog[catalog[catalog.leaf(above)].image] : call.image()).label();
    std::vector<std::string> labels;
    for (const key& each : parsed_) labels.push_back(each.label(call));
    const auto [entry, is_new] = positions_.try_emplace({callee, image, labels}, rows.size());
    if (is_new) rows.push_back({names.name_of(callee), image, is_marker, std::move(labels)});
    if (group.calls == 0) return;
    // Another function that starts a recursion is charged with all of it.
    call_group as_called = group;
    if (names.holder_of(catalog.leaf(above)) != callee) as_called.recursive = 0;
    row& sum = rows[entry->second];
    sum.times.add(tells_callers_apart_ ? as_called : group);
    sum.callers[names.name_of(names.innermost(catalog.leaf(above)))].add(as_called);
  }

  template <class Test>
  [[nodiscard]] std::string symbols_that(Test test) const {
    constexpr std::size_t most = 3;
    std::set<std::string_view> all;
    std::vector<std::string_view> first;
    for (const row& each : rows)
      if (!each.is_marker && test(each.times) && all.insert(each.symbol).second &&
          first.size() < most)
        first.emplace_back(each.symbol);
    return join(first, ", ") +
           (all.size() > most ? fmt::format(" and {} more", all.size() - most) : "");
  }

  std::vector<key> parsed_;
  bool tells_callers_apart_ = false;
  std::map<std::tuple<function_id, std::string, std::vector<std::string>>, std::size_t> positions_;
};

}  // namespace opcore::detail
