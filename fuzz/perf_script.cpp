// The text of perf script, with and without call chains.
#include "target.hpp"

namespace opcore::fuzz::perf_script_target {
namespace {

strings seeds() {
  return {
      "# hostname : h\n# cmdline : perf record ./p\n#\n"
      "my app 7/8 [001] K 10.000100:     250000 cpu-clock:u: \n"
      "\tffffffff81000010 read+0x10 ([kernel.kallsyms])\n"
      "\t            2000 inner+0x20 (inlined)\n  a.h:3\n"
      "\t            2000 f(int)+0x20 (/p (deleted))\n  a.c:7\n"
      "\tffffffffffffffff [unknown] ([unknown])\n\n"
      "p 7 18446744069.414584: 900 offcpu-time:\n\t10 g (/m.ko)\n\n"
      "p 7 11.0: PERF_RECORD_LOST lost 3\n",
      "              dd  7     300000 cpu_core/cycles/P:      558db6269194 g+0x44 "
      "(/tmp/perf-7.map)\n"
      "              dd  7 sched:sched_switch: prev_pid=7\n"};
}

const target registered{"perf_script", report_on, seeds};

}  // namespace
}  // namespace opcore::fuzz::perf_script_target
