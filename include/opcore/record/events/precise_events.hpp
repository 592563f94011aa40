#pragma once

#include <opcore/record/events/pmu_directory.hpp>
#include <opcore/record/events/request.hpp>

namespace opcore::detail {

/// Opens a precise event in the form that the processor takes. Intel's PEBS takes it as it is. On
/// AMD it goes to IBS, whose period is a multiple of 16, and which tells user code from the kernel
/// only with the software filter of Linux 6.14.
///
/// Leaves the form that works in `attr`, and gives 0 or the errno of the last try.
template <class Try>
int find_precise_form(perf_event_attr& attr, const pmu_directory& pmus, Try try_event) {
  const int cause = try_event(attr);
  if (cause == 0 || !pmus.type_of("ibs_op")) return cause;
  perf_event_attr for_ibs = attr;
  if (attr.freq == 0)
    for_ibs.sample_period = std::max<std::uint64_t>(attr.sample_period / 16, 1) * 16;
  if (attr.exclude_hv != 0) pmus.apply("ibs_op", "swfilt", for_ibs);
  if (try_event(for_ibs) != 0) return cause;
  attr = for_ibs;
  return 0;
}

/// For an event that can be sampled, but not as precisely as was asked.
inline error imprecise_event(const event_request& asked, const pmu_directory& pmus) {
  return error{fmt::format("this machine cannot sample '{}' that precisely", asked.name), "",
               std::string{"Write :P for the most precise sampling that works."} +
                   (pmus.type_of("ibs_op")
                        ? " AMD's IBS samples only cycles:p and cycles:pp. Before Linux 6.14 that "
                          "needs root, and before 6.2 --system-wide."
                        : "")};
}

}  // namespace opcore::detail
