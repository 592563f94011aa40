#pragma once

#include <opcore/analysis/detail/trust.hpp>
#include <opcore/reports/calls.hpp>

namespace opcore::detail {

class call_counter : public call_summary {
 public:
  call_counter(const dataset& data, const std::vector<std::string>& apart) {
    const sample_filter& chosen = contents_of(data).filter;
    const std::vector<call_group>& groups = catalog_access::calls(data.catalog());
    if (groups.empty() || data.catalog().event_count() == 0) throw absence(data.catalog());
    contents_of(data).require_no_view("probed calls");
    for (const condition& each : chosen.conditions)
      if (each.tested()) use(*each.tested());
    for (const std::string& name : apart) {
      if (name == "symbol" || name == "image") continue;
      use(parsed_.emplace_back(key::parse(name)));
      keys.push_back(name);
    }
    for (const call_group& each : groups) {
      const sample_view call{{.stack = each.stack, .task = each.task}, naming_of(data)};
      if ((each.calls != 0 || keys.empty()) && chosen(call)) add(each, call);
    }
    std::ranges::stable_sort(rows, [](const row& a, const row& b) {
      return std::tie(b.times.total, b.times.calls, a.symbol, a.image, a.labels) <
             std::tie(a.times.total, a.times.calls, b.symbol, b.image, b.labels);
    });
    is_exact = has_exact_calls(data.catalog());
    warnings = weaknesses(data.catalog());
  }

 private:
  using row = probed_function;

  [[nodiscard]] std::vector<notice> weaknesses(const catalog& catalog) const {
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

  static error absence(const catalog& catalog) {
    std::string remedy = "Record with: sudo operf --probe FUNCTION COMMAND";
    if (!catalog.warnings.empty()) remedy += ". Note that " + catalog.warnings.front().text + ".";
    return error{"this profile has no probed calls", "", remedy};
  }

  void use(const key& asked) {
    using field = key::field;
    constexpr std::array unknown{field::event, field::cpu, field::mode, field::state, field::time};
    if (std::ranges::count(unknown, asked.what) != 0)
      throw error{fmt::format("probed calls have no '{}'", key::spellings.at(index(asked.what))),
                  "", "Use a key such as caller, comm, pid or tid."};
    tells_callers_apart_ = tells_callers_apart_ || asked.what == field::caller;
  }

  void add(const call_group& group, const sample_view& call) {
    naming& names = naming_of(call);
    const catalog& catalog = call.catalog();
    const function_id callee = names.frames.holder(leaf_of(call));
    const stack_id above = catalog.caller(group.stack);
    const bool is_marker = call.image().path == marker_image;
    const std::string image = (is_marker ? catalog.leaf_image(above) : call.image()).label();
    std::vector<std::string> labels;
    for (const key& each : parsed_) labels.push_back(each.label(call));
    const auto [position, is_new] = positions_.insert({callee, image, labels});
    if (is_new) rows.push_back({names.functions.name(callee), image, is_marker, std::move(labels)});
    if (group.calls == 0) return;
    // Another function that starts a recursion is charged with all of it.
    call_group as_called = group;
    if (names.frames.holder(catalog.leaf(above)) != callee) as_called.recursive = 0;
    row& sum = rows[position];
    sum.times.add(tells_callers_apart_ ? as_called : group);
    sum.callers[names.functions.name(names.frames.innermost(catalog.leaf(above)))].add(as_called);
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
  interner<std::tuple<function_id, std::string, std::vector<std::string>>> positions_;
};

}  // namespace opcore::detail

OPCORE_API opcore::call_summary opcore::probed_calls(const dataset& data,
                                                     const std::vector<std::string>& keys) {
  return detail::call_counter{data, keys};
}
