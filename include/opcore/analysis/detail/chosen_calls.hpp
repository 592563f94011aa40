#pragma once

#include <opcore/analysis/dataset.hpp>

namespace opcore::detail {

/// The probed calls that belong with the chosen samples. A count has no event, CPU or time, and
/// only the end of a stack, so `--where` applies to it only as far as it is about threads.
/// A view of samples has none.
inline std::vector<call_group> chosen_calls(const dataset& data) {
  sample_filter chosen = contents_of(data).filter;
  using field = key::field;
  constexpr std::array of_threads{field::host, field::app,     field::pid,   field::tid,
                                  field::comm, field::cmdline, field::cgroup};
  std::erase_if(chosen.conditions, [&](const condition& each) {
    return !each.tested() || std::ranges::count(of_threads, each.tested()->what) == 0;
  });
  if (data.catalog().event_count() == 0 || contents_of(data).is_view) return {};
  // A chosen sample has an event and a CPU that the specification lets pass.
  sample stand_in = data.samples().empty() ? sample{} : data.samples().front().raw();
  std::vector<call_group> calls = catalog_access::calls(data.catalog());
  std::erase_if(calls, [&](const call_group& each) {
    stand_in.stack = each.stack;
    stand_in.task = each.task;
    return each.calls == 0 || !chosen({stand_in, naming_of(data)});
  });
  return calls;
}

}  // namespace opcore::detail
