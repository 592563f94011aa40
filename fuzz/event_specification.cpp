// What follows `--events`, and lists of CPUs.
#include <opcore/record/events/parser.hpp>

#include "target.hpp"

namespace opcore::fuzz::event_specification_target {
namespace {

using namespace detail;

/// Without this machine's PMUs, so that a finding repeats on another.
struct bare_kernel : kernel_view {
  [[nodiscard]] std::string read(const std::string& /*path*/) const override { return {}; }
  [[nodiscard]] strings list(const std::string& /*folder*/) const override { return {}; }
};

void run(bytes input) {
  parse_ranges(input.substr(0, 40));
  static const bare_kernel kernel{};
  static const event_parser sampled{pmu_directory{kernel}};
  static const event_parser counted{pmu_directory{kernel}, event_use::counted};
  const bool is_counted = input.starts_with(' ');
  for (const event_request& each : (is_counted ? counted : sampled).parse_list(input))
    expect(!each.encodings.empty() && (each.user || each.kernel), "an event can be opened");
}

strings seeds() {
  return {"cpu-clock:1000003:0:0:1,page-faults:u", "CPU_CLK_UNHALTED:100000:0x00",
          "r1c0:pp,cycles:P,L1-dcache-load-misses", " INST_RETIRED:0:1:1"};
}

const target registered{"event_specification", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::event_specification_target
