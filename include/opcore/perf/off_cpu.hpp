#pragma once

#include <opcore/model/event.hpp>
#include <opcore/perf/sample_record.hpp>

// `perf record --off-cpu` measures waits with BPF, and writes them as samples whose period is the
// time. The sums for each stack come at the end of the file. Newer versions also write each long
// wait when it ends, and keep the fields of both kinds in the sample's raw data.
namespace opcore::detail {

inline bool is_off_cpu(std::string_view event_name) {
  return event_name.substr(0, event_name.find(':')) == "offcpu-time";
}

inline event off_cpu_event(stack_method stacks) {
  return {.name = "offcpu-time",
          .description = "Time off the CPU in nanoseconds",
          .unit = weight_unit::nanoseconds,
          .stacks = stacks,
          .is_sampled = false};
}

/// perf gives the sums a time near the end of all time, so that they are sorted last.
inline bool is_summary_time(std::uint64_t time) { return time >> 63U != 0; }

/// Like `decode_sample`. The raw data has the pid and tid (32 bits each), the period, the call
/// chain with its length, and the cgroup. The fields outside it may then be zero.
inline sample_record decode_off_cpu_sample(record raw, const perf_event_attr& attr) {
  sample_record sampled = decode_sample(raw, attr, true);
  if (!sampled.raw_data.empty()) {
    byte_cursor in{sampled.raw_data};
    sampled.user = {
        .pid = in.read<std::int32_t>(), .tid = in.read<std::int32_t>(), .time = sampled.user.time};
    sampled.period = in.u64();
    sampled.callchain = word_span{in.take(in.u64(), 8)};
    sampled.has_callchain = true;
    if (in.remaining() >= 8) sampled.cgroup = in.u64();
  }
  const word_span chain = sampled.callchain;
  if (!chain.empty() && chain[0] < PERF_CONTEXT_MAX) sampled.user.chain = chain;
  for (std::size_t i = chain.size(); i-- > 0;)
    if (chain[i] < PERF_CONTEXT_MAX) sampled.ip = {chain[i]};
  return sampled;
}

}  // namespace opcore::detail
